"""Write test/fixtures/templates.json: small templates, and what jinja2 makes of them.

Only the messages hold "@" and only the templates hold "$", so a test can check the trust of both.
"""

import json
from pathlib import Path

from compare_templates import Messages, their_prompt

MESSAGES: Messages = [
    {"role": "system", "content": "\u2003 Be @brief.\n"},
    {"role": "user", "content": 'Où est l\'été @ "😀"?', "items": "@key"},
    {"role": "assistant", "content": "<think>@a</think>\n\n@b", "@n": [1, 2.5, None, True, {}]},
    {"role": "tool", "content": None, "big": 10**30, "tiny": 1.5e-7},
]

LEXING = [
    "",
    "$a\n",
    "$a\r\nb\rc\n\n",
    "  {% if true %}\n  $a\n  {% endif %}\nb",
    "a  {% if true %}  \n$b{% endif %}",
    "a \n {%- if true -%} \n $b \n {{- 'c' -}} \u2003\n d{% endif %}",
    "  {%+ if true +%}\n$a{% endif %}\n\n",
    "  {{ '$a' }}\n  {# note #}\n  b {#- note -#} c {# {{ #}{#-#} d",
    "{% if true %}\n  {% if true %}\t{% endif %}\n\t{% endif %}$",
    "{ } }} %} #} {{ '}}' }} {{ {'a': {'b': '$'}} }}",
    r"""{{ '\n\t\\\'\"\x41\u00e9\U0001F600\101\q' "$" 'é' }}""",
    "{{ 'a\\\nb\nc' }}",
    "{{ 1_000 }} {{ 1.50 }} {{ 1e3 }} {{ 2E-5 }} {{ [[1, 2]].0.1 }}",
]

# Each is printed by a template of its own.
EXPRESSIONS = r"""
1 + 2 * 3 - 4, 2 ** 3 ** 2, -2 ** 2, 7 / 2, 6 / 3, true + true, +1, -0.0, 'a' ~ 2 * 3
7 // 2, -7 // 2, 7 // -1, 7 % 3, -7 % 3, 7 % -3, 7.5 // 2, -7.5 % 2, 4.0 % -2
0.1 + 0.2, 1e16, 1e15, 123456.789e3, 0.0001, 0.00001, messages[3].big * 1e308, messages[3]
'$' * 3 ~ 2 * 'b' ~ [1] * 2 ~ 'c' * -1 ~ ([1] + [2]) ~ ((1,) + (2,)) ~ none ~ nothing
1 < 2 < 3, 1 < 3 < 2, 1 == 1.0, true == 1, 'a' != 'b', 'é' > 'z', [1, 2] <= [1, 2], [1] >= [1, 0]
[1] == (1,), {'a': 1, 'b': 2} == {'b': 2, 'a': 1}, none == nothing, nothing == nothing
'Be' in messages[0].content, '' in '', 2 in [1], 'role' in messages[0], 1 not in nothing
0 or '$', 1 and [], '' or none, not 1 == 2, not nothing and 3, false and nothing.x
('$' if 0) ~ (1 if 0 else 2 if 0 else 3) ~ (messages[0].content if messages else 4)
(), (1,), [1,], {}, {1: none, 'a': true, 1: "'"}, ['"\'\n\x00\xa0é\u200b\U000e0001'], [nothing]
messages
messages[-1].role, messages[9], messages[0]['x'], messages[1]['items'], messages.0.role, none.x
messages[1].content[1] ~ messages[1].content[-3] ~ messages[1].content[99] ~ messages[1].content[9:]
messages[1].content[::-1] ~ messages[1].content[-8:-2] ~ 'a$cdef'[1::2] ~ 'abc'[2:1]
[1, 2, 3][1:], [1, 2, 3][:-1], [1, 2, 3][::-1], (1, 2, 3)[-9:9], [1, 2, 3][2:0:-1], [1][5:]
messages[0].content.strip() ~ '|' ~ ' $ '.lstrip() ~ ' b '.rstrip() ~ 'éxé$xé'.strip('xé')
messages[2].content.split('</think>')[-1].lstrip('\n'), ' a  $\n'.split(), ''.split(',')
'a,b,,$'.split(',', 2), ' a b c '.split(none, 1), 'a,'.split(sep=','), ''.split()
'ab'.startswith('a'), 'ab'.startswith(('x', 'ab')), 'ab'.endswith('abc'), ''.endswith('')
messages[0].content.replace('e', '$') ~ 'aaa'.replace('a', 'bb', 2) ~ 'éb'.replace('', '-')
'x$x' | replace('x', messages[1].content) ~ 121 | replace(1, 3) ~ '' | replace('', 'e')
messages[1].content.upper() ~ 'É$Σa'.lower() ~ 'straße' | upper ~ 'hELLO wORLD' | capitalize
"it's a-b (c) d_e" | title ~ "it's a-b d_e".title() ~ 'éA'.capitalize() ~ none | lower
'éab'.find('b'), 'a'.find('b'), '$'.join(['a', messages[1].content]), '-'.join('abc')
'<{}|{}>{{$}}'.format(1, messages[1].content) ~ '{1}{0}{x}'.format('a', 'b', x=none)
messages[1].get('x'), messages[1].get('x', '$'), messages[1].get('items'), {'a': 1}.keys() | list
messages[1].items() | list, messages[1].values() | list, messages[0] | items | list
nothing | default('$'), none | default(1), '' | d(2, true), nothing | default, x | default(none)
messages | length, messages[1].content | length, messages[0] | count, nothing | length
'12' | int, ' -3.9 ' | int, 'x' | int(7), 2.9 | int, none | int, '1e2' | float, 'x' | float
-3 | abs, -2.5 | abs, 1 | string + '$', 'a' | safe | length
messages[0].content | trim, 'xax' | trim('x')
'a\n\n$\n' | indent ~ 'a\n\nb' | indent(1, true, true) ~ messages[2].content | indent('$')
messages | tojson
messages[2] | tojson(indent=2) ~ [[], [1]] | tojson(indent='\t') ~ [1] | tojson(indent=0)
messages[1] | tojson(ensure_ascii=true, sort_keys=true, separators=(',', ':'))
{1: '<$>&\x01\b\x7f', none: (1,), true: 1e308 * 10} | tojson
messages | map(attribute='role') | join('$') ~ messages | join(attribute='content') ~ 'ab' | join
['a', '$'] | map('upper') | list, messages | map(attribute='big', default=0) | list
messages | map(attribute='role.0') | list, ['xa'] | map('replace', 'x', 'y') | list
messages | selectattr('role', 'equalto', 'user') | list, none | select | list
messages | rejectattr('content') | list, messages | selectattr('role', 'in', ['tool']) | first
[0, 1, 2] | select | list, [1, 2, 3] | reject('odd') | list, 'yes' if [] | select else 'no'
[3, 1] | first, 'a$' | last, [] | first, 'abc' | reverse, [1, 2] | reverse | list, 'aé' | list
['b', 'A', 'a', 'B'] | sort, ['b', 'A', 'a', 'B'] | sort(true), ['a', 'B'] | sort(false, true)
messages | sort(attribute='role') | map(attribute='role') | list, [5, 3, 9, 1, 4, 1, 7] | sort
{'b': 1, 'C': 0, 'a': 2} | dictsort, {'b': 1, 'a': 2} | dictsort(by='value', reverse=true)
['a', 'A', 'b'] | unique | list, [2, 1, 3] | min, ['a', 'B'] | max, [] | max, [1, 2.5] | sum
nothing is defined, nothing is undefined, nothing is none, none is not none, 1 is true, 0 is false
true is boolean, true is number, true is integer, 1.0 is float, '' is string, {} is mapping
'' is iterable, {} is sequence, 1 is iterable, nothing is iterable, range is callable
4 is even, -3 is odd, 9 is divisibleby 3, 1 is lt(2), 1 is in [1], 0 is sameas false, 1 is ne 1
range(3) | list, range(5, 0, -2) | list, range(2, 2) | list, dict(a=1), dict({'a': 1}, b='$')
strftime_now('%d %b %Y|%Y-%m-%d|%B %-d, %A %H:%M %j%%')
bos_token, eos_token, add_generation_prompt, enable_thinking, tools, documents
nothing.x
nothing[0]
nothing + 'a'
'a' + messages[3].content
messages[3].content.strip()
1 / 0
1 < 'a'
1 in 'a'
5 | length
nothing | tojson
[1][::0]
'a'.split('')
raise_exception('no')
"""

STATEMENTS = [
    "{% for m in messages %}{% if m.role == 'system' %}$s{% elif m.role == 'user' %}"
    "{{ m.content }}{% elif false %}x{% else %}$e{% endif %}{% endfor %}",
    "{% for x in 'abc' %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first,"
    " loop.last, loop.length, loop.previtem, loop.nextitem, loop.depth, loop.cycle(1, '$') }}"
    "{% endfor %}",
    "{% for x in range(9) if x is odd %}{{ x, loop.index, loop.last, loop.length }}{% endfor %}",
    "{% for x in [] %}a{% else %}$b{% endfor %}{% for x in nothing %}c{% endfor %}"
    "{% for x in [1] %}d{% else %}e{% endfor %}{% for k in messages[2] %}{{ k }}{% endfor %}",
    "{% for k, (a, b) in {'$': [1, 2]}.items() %}{{ k }}{{ a }}{{ b }}{% endfor %}",
    "{% for a in 1, 2 %}{% for b in [3, 4] %}{{ loop.index }}{% endfor %}{{ loop.index }}"
    "{% endfor %}{{ a }}{{ loop }}",
    "{% for x in range(9) %}{% if x == 1 %}{% continue %}{% elif x == 4 %}{% break %}{% endif %}"
    "{{ x }}{% endfor %}",
    "{% set x = 1 %}{% for i in [1, 2] %}{{ x }}{% set x = x + 1 %}{{ x }}{% endfor %}{{ x }}"
    "{% if true %}{% set x = 5 %}{% endif %}{{ x }}",
    "{% set ns = namespace(s='', n=0) %}{% for m in messages if ns.n < 2 %}"
    "{% set ns.s = ns.s + '$' + m.content %}{% set ns.n = ns.n + 1 %}{% endfor %}{{ ns.s }}",
    "{% set a = '$' + messages[1].content %}{% set b = a + '$' %}"
    "{% set c = a + messages[0].content %}{{ a }}{{ b }}{{ c }}{{ a + a }}",
    "{% set a = [1] + [2] %}{% set b = a + [3] %}{% set c = a + [4] %}{{ a, b, c }}",
    "{% set a, b = 1, '$' %}{{ b }}{{ a }}{% set messages = messages[1:] %}{{ messages[0].role }}",
    "{% set x | trim | upper %} $a {% set y = 1 %}{{ messages[1].content }} {% endset %}{{ x, y }}",
    "{% filter upper | replace('A', '$') %}a{{ messages[2].content }}{% endfilter %}",
    "{% generation %}\n${{ messages[1].content }}{% endgeneration %}",
    "{% macro m(a, b='$', c=b) %}[{{ a }}{{ b }}{{ c }}{{ late }}]{% endmacro %}{% set late = 1 %}"
    "{{ m() }}{{ m(messages[1].content, c=3) + m(b=1, a=2) | trim }}",
    "{% macro f(n) %}{{ n }}{% if n %}{{ f(n - 1) }}{% endif %}{{ n }}{% endmacro %}{{ f(20) }}",
    "{% macro m() %}{{ x }}{% set y = 1 %}{% endmacro %}"
    "{% for x in [1] %}{{ m() }}{% endfor %}{{ y }}",
    "{% if false %}{{ 1 | no_such_filter }}{% endif %}$",
    "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}",
    "{% set a, b = [1] %}",
    "{% set x = {} %}{% set x.a = 1 %}",
    "{% for x in none %}{% endfor %}",
    "{% if true %}",
    "{% endif %}",
    "{% for x in [] %}{% endif %}",
    "{% break %}",
    "{{ 1 + }}",
    "{{ (1 }}",
    "{{ 'a }}",
    "{{ 1 ? 2 }}",
    "{# a",
]


def main() -> None:
    printed = ["{{ " + line + " }}" for line in EXPRESSIONS.strip().splitlines()]
    cases = ",\n".join(
        json.dumps({"template": source, "prompt": their_prompt(source, MESSAGES, {})})
        for source in LEXING + printed + STATEMENTS
    )
    fixture = f'{{"messages": {json.dumps(MESSAGES)},\n"cases": [\n{cases}\n]}}\n'
    Path("test/fixtures/templates.json").write_text(fixture)


if __name__ == "__main__":
    main()
