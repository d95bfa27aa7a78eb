name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # The tests leave orphans on purpose, and something must reap them.
      options: --init --shm-size=2g
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command:
          - .ci/run
          - make test PG=16 TESTS='regress tap'
          - make test PG=17 TESTS='regress tap'
          - make test PG=18 TESTS='regress tap'
          - make deb dist
    env:
      INFER_CACHE: /var/cache/infer
    steps:
      - name: Install what the checkout and make need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends bzip2 ca-certificates git make zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Keep the downloaded models
        if: matrix.command != 'make deb dist'
        uses: actions/cache@v4
        with:
          path: /var/cache/infer/hub
          key: models-${{ hashFiles('scripts/lib/models.sh') }}
      - run: ${{ matrix.command }}
      - name: Keep the logs and packages
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: build-${{ strategy.job-index }}
          path: |
            build/logs
            build/dist
          if-no-files-found: ignore
