#!/usr/bin/env bash
# Does what docs/install.md says after the installation, with Debian's own tools, and asks a question.
# Runs as root in a system that is thrown away.

set -euo pipefail
cd /

major=$(basename /usr/lib/postgresql/*)
cluster=("$major" main)

[[ -e /etc/postgresql/$major/main ]] || pg_createcluster "${cluster[@]}"
pg_conftool "${cluster[@]}" set shared_preload_libraries infer
echo "listen_addresses = ''" >"/etc/postgresql/$major/main/conf.d/no-network.conf"
sed "s/=\(.*\)/ = '\1'/" /etc/environment >>"/etc/postgresql/$major/main/environment"
pg_ctlcluster "${cluster[@]}" start
trap 'pg_ctlcluster "${cluster[@]}" stop; cat /var/log/postgresql/*.log' EXIT

answer=$(runuser --user postgres -- psql --quiet --tuples-only --no-align --set=ON_ERROR_STOP=1 <<-'SQL'
	CREATE EXTENSION infer;
	SELECT infer_add_model('small', 'hf://HuggingFaceTB/SmolLM2-135M-Instruct') \g /dev/null
	SELECT infer_generate('What is the capital of France?', max_tokens => 20);
SQL
)
echo "$answer"
[[ $answer == *Paris* ]]
