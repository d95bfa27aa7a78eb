/*
 * mutate_jinja.c
 *		Grafts a random expression or statement on a template, and mostly leaves it well formed.
 *
 * In a form, @ stands for an expression and S for a statement.  F, T and M stand for the name of a
 * filter, a test and a method, and W for any word.
 */
#include <ctype.h>

#include "test/fuzz/fuzz.h"
#include "text/jinja/builtin.h"

#define MAX_DEPTH 3

static const char *const atoms[] = {
	"x",
	"y",
	"ns",
	"f",
	"loop",
	"messages",
	"messages[1]",
	"messages[1].content",
	"messages[2]",
	"''",
	"'a'",
	"' é\\n😀 '",
	"'a.0'",
	"'{}{0}{x}'",
	"'W'",
	"0",
	"1",
	"-1",
	"2",
	"300",
	"0.5",
	"1e308",
	"9223372036854775807",
	"(-9223372036854775807 - 1)",
	"none",
	"true",
	"[]",
	"{}",
	"()",
	"W",
};

static const char *const expressions[] = {
	"@|F",
	"@|F",
	"@|F(@)",
	"@|F(@, @)",
	"@|F(@, @, @)",
	"@|F(W=@)",
	"@|map('F', @)",
	"@|select('T', @)",
	"(@ is T)",
	"(@ is T(@))",
	"(@).M()",
	"(@).M(@)",
	"(@).M(@, @)",
	"(@).W",
	"(@)[@]",
	"(@)[@:@]",
	"(@)[@:@:@]",
	"(@)[::@]",
	"(@)(@)",
	"W(@)",
	"f(@, y=@)",
	"range(@, @, @)",
	"namespace(x=@)",
	"dict(@, x=@)",
	"[@, @]",
	"(@, @)",
	"{@: @, 'x': @}",
	"(@ + @)",
	"(@ - @)",
	"(@ * @)",
	"(@ / @)",
	"(@ // @)",
	"(@ % @)",
	"(@ ** @)",
	"(@ ~ @)",
	"(-@)",
	"(@ < @)",
	"(@ == @)",
	"(@ in @)",
	"(@ and @ or not @)",
	"(@ if @ else @)",
	"(@ if @)",
};

static const char *const statements[] = {
	"{{ @ }}",
	"{{ @ }}",
	"{{- @ -}}",
	"{% set x = @ %}",
	"{% set y = @ %}",
	"{% set x, y = @ %}",
	"{% set ns = namespace(x=@) %}",
	"{% set ns.x = @ %}",
	"{% set x %}S{% endset %}",
	"{% if @ %}S{% elif @ %}S{% else %}S{% endif %}",
	"{% for x in @ %}SS{% endfor %}",
	"{% for x, y in @ if @ %}S{% else %}S{% endfor %}",
	"{% filter F %}S{% endfilter %}",
	"{% macro f(x, y=@) %}S{% endmacro %}S",
	"{% for y in @ %}S{% break %}{% endfor %}",
};

typedef struct Graft
{
	uint64_t seed;
	Words words;
	ByteBuffer *out;
} Graft;

static bool
suits(Slice word, char letter)
{
	if (letter == 'M')
		return jinja_find_method(VALUE_STRING, word) || jinja_find_method(VALUE_DICT, word);
	if (letter == 'W')
		return isalpha((uint8_t) word.data[0]);
	return (letter == 'F' ? jinja_find_filter : jinja_find_test)(word) != NULL;
}

static Slice
word_for(Graft *graft, char letter)
{
	Slice word = slice_of("x");

	for (int tries = 0; tries < 100 && (tries == 0 || !suits(word, letter)); tries++)
		word = graft->words.items[random_below(&graft->seed, graft->words.count)];
	return word;
}

static void
expand(Graft *graft, const char *form, int depth)
{
	for (; *form != '\0'; form++)
	{
		bool goes_on = (int) random_below(&graft->seed, MAX_DEPTH) >= depth;

		if (*form == '@')
			expand(graft,
				   goes_on ? PICK_ONE(&graft->seed, expressions) : PICK_ONE(&graft->seed, atoms),
				   depth + 1);
		else if (*form == 'S')
			expand(graft, goes_on ? PICK_ONE(&graft->seed, statements) : "{{ @ }}", depth + 1);
		else
			append_slice(graft->out,
						 strchr("FTMW", *form) != NULL ? word_for(graft, *form) : (Slice){form, 1});
	}
}

/* The first place from "at" on where a tag opens, or the end. */
static size_t
next_tag(Slice text, size_t at)
{
	while (at + 1 < text.len && !(text.data[at] == '{' && strchr("{%", text.data[at + 1]) != NULL))
		at++;
	return at + 1 < text.len ? at : text.len;
}

void
mutate_jinja(Slice input, Slice donor, Words words, uint64_t seed, ByteBuffer *out)
{
	Graft graft = {seed, words, out};
	size_t way = random_below(&graft.seed, 5);
	size_t start = random_below(&graft.seed, input.len + 1);
	size_t end = start;

	if (way < 2) /* in place of a name or a number */
	{
		while (start > 0 && isalnum((uint8_t) input.data[start - 1]))
			start--;
		while (end < input.len && isalnum((uint8_t) input.data[end]))
			end++;
	}
	if (start == end)
		start = end = next_tag(input, start);
	if (way == 2) /* in place of the tags that follow */
		end = next_tag(input, end + random_below(&graft.seed, input.len - end + 1));
	append_slice(out, (Slice){input.data, start});
	if (way == 3 && donor.data != input.data)
		append_slice(out, donor);
	else
		expand(&graft, way < 2 && start < end ? "@" : "S", 0);
	append_slice(out, (Slice){input.data + end, input.len - end});
}
