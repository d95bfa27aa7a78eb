/*
 * regex_parse.c
 *		Reads a regular expression of ECMA-262 into a tree.
 *
 * Characters are code points, as under the "u" flag.  As without it, a brace or a bracket that
 * opens nothing stands for itself, and so does escaped punctuation: real schemas rely on both.
 */
#include <ctype.h>

#include "grammar/regex.h"
#include "text/utf8.h"

#define MAX_GROUP_DEPTH 100
#define NOT_ONE_CHARACTER (-1)

typedef struct Parser
{
	Build *build;
	Slice pattern;
	size_t at;
	int depth;
} Parser;

static Regex *parse_choice(Parser *parser);

static _Noreturn void
malformed(const Parser *parser, const char *reason)
{
	build_fail(parser->build, INFER_ERR_INVALID_ARGUMENT, "invalid regular expression \"%.*s\": %s",
			   SLICE_ARGS(parser->pattern), reason);
}

static _Noreturn void
unsupported(const Parser *parser, const char *feature)
{
	build_fail(parser->build, INFER_ERR_UNSUPPORTED,
			   "cannot enforce %s in regular expression \"%.*s\"", feature,
			   SLICE_ARGS(parser->pattern));
}

static Slice
unread(const Parser *parser)
{
	return (Slice){parser->pattern.data + parser->at, parser->pattern.len - parser->at};
}

/* The next byte, or -1. */
static int
peek(const Parser *parser)
{
	return parser->at < parser->pattern.len ? (uint8_t) parser->pattern.data[parser->at] : -1;
}

static bool
take(Parser *parser, const char *text)
{
	bool found = slice_starts_with(unread(parser), slice_of(text));

	parser->at += found ? strlen(text) : 0;
	return found;
}

static int32_t
take_character(Parser *parser, const char *if_missing)
{
	int32_t character;

	if (peek(parser) < 0)
		malformed(parser, if_missing);
	character = utf8_next(parser->pattern, &parser->at);
	if (character < 0)
		malformed(parser, "it is not valid UTF-8");
	return character;
}

static Slice
take_until(Parser *parser, char end)
{
	Slice rest = unread(parser);
	const char *found = memchr(rest.data, end, rest.len);

	if (found == NULL)
		malformed(parser, "a name is not closed");
	rest.len = found - rest.data;
	parser->at += rest.len + 1;
	return rest;
}

static int32_t
take_hex(Parser *parser, int min_digits, int max_digits)
{
	int32_t value = 0;
	int digits = 0;

	for (; digits < max_digits && isxdigit(peek(parser)); digits++, parser->at++)
		value = value * 16 + (isdigit(peek(parser)) ? peek(parser) - '0' : (peek(parser) & 7) + 9);
	if (digits < min_digits || value > MAX_CHARACTER)
		malformed(parser, "a hexadecimal escape is wrong");
	return value;
}

static int32_t
parse_unicode_escape(Parser *parser)
{
	bool braced = take(parser, "{");
	int32_t value = braced ? take_hex(parser, 1, 6) : take_hex(parser, 4, 4);
	size_t after = parser->at;

	if (braced && !take(parser, "}"))
		malformed(parser, "a hexadecimal escape is wrong");
	if (!braced && value >> 10 == 0xD800 >> 10 && take(parser, "\\u"))
	{
		int32_t low = take_hex(parser, 0, 4);

		if (low >> 10 == 0xDC00 >> 10)
			return 0x10000 + ((value & 0x3FF) << 10) + (low & 0x3FF);
		parser->at = after;
	}
	return value;
}

static void
parse_class_escape(Parser *parser, int letter, CharSet *set)
{
	CharSet named = {0};

	if (tolower(letter) != 'p')
		charset_add_shorthand(parser->build, &named, (char) tolower(letter));
	else if (!take(parser, "{"))
		malformed(parser, "\\p needs a name in braces");
	else if (!charset_add_property(parser->build, &named, take_until(parser, '}')))
		unsupported(parser, "a Unicode property that is not a general category");
	if (isupper(letter))
		named = charset_invert(parser->build, named);
	for (int i = 0; i < named.count; i++)
		PUSH(parser->build, *set, named.items[i]);
}

/* After a backslash.  Returns a character, or adds a class to the set. */
static int32_t
parse_escape(Parser *parser, CharSet *set)
{
	static const char letters[] = "tnvfrb";
	int32_t character = take_character(parser, "it ends in a backslash");

	if (character >= 128 || !isalnum(character))
		return character;
	if (strchr("dDsSwWpP", character) != NULL)
	{
		parse_class_escape(parser, character, set);
		return NOT_ONE_CHARACTER;
	}
	if (strchr(letters, character) != NULL)
		return "\t\n\v\f\r\b"[strchr(letters, character) - letters];
	if (character == 'x')
		return take_hex(parser, 2, 2);
	if (character == 'u')
		return parse_unicode_escape(parser);
	if (character == 'c' && isalpha(peek(parser)))
		return parser->pattern.data[parser->at++] % 32;
	if (character == '0' && !isdigit(peek(parser)))
		return 0;
	if (isdigit(character) || character == 'k')
		unsupported(parser, "a back reference");
	malformed(parser, "an escape is unknown");
}

static int32_t
parse_bracket_member(Parser *parser, CharSet *set)
{
	return take(parser, "\\") ? parse_escape(parser, set)
							  : take_character(parser, "a bracket is not closed");
}

static void
add_character(Parser *parser, CharSet *set, int32_t character)
{
	if (character != NOT_ONE_CHARACTER)
		PUSH(parser->build, *set, (CharRange){character, character});
}

static CharSet
parse_bracket(Parser *parser)
{
	bool inverted = take(parser, "^");
	CharSet set = {0};

	while (!take(parser, "]"))
	{
		int32_t first = parse_bracket_member(parser, &set);
		int32_t last = first;

		if (!slice_starts_with(unread(parser), slice_of("-]")) && take(parser, "-"))
		{
			last = parse_bracket_member(parser, &set);
			if (first == NOT_ONE_CHARACTER || last == NOT_ONE_CHARACTER)
			{
				add_character(parser, &set, first);
				add_character(parser, &set, last);
				first = last = '-';
			}
		}
		if (first > last)
			malformed(parser, "a range is out of order");
		if (first != NOT_ONE_CHARACTER)
			PUSH(parser->build, set, (CharRange){first, last});
	}
	return inverted ? charset_invert(parser->build, set) : set;
}

static Regex *
new_regex(Parser *parser, RegexKind kind, Regex *part)
{
	Regex *regex = SCRATCH(parser->build, Regex, 1);

	regex->kind = kind;
	if (part != NULL)
		PUSH(parser->build, regex->parts, part);
	return regex;
}

static Regex *
parse_group(Parser *parser)
{
	RegexKind kind = take(parser, "?=")	  ? REGEX_AHEAD
					 : take(parser, "?!") ? REGEX_NOT_AHEAD
										  : REGEX_SEQUENCE;
	Regex *inner;

	if (kind == REGEX_SEQUENCE)
	{
		if (take(parser, "?<=") || take(parser, "?<!"))
			unsupported(parser, "a lookbehind");
		if (take(parser, "?<") || take(parser, "?P<"))
			take_until(parser, '>');
		else if (!take(parser, "?:") && peek(parser) == '?')
			unsupported(parser, "a group with flags");
	}
	if (++parser->depth > MAX_GROUP_DEPTH)
		build_too_complex(parser->build);
	inner = parse_choice(parser);
	parser->depth--;
	if (!take(parser, ")"))
		malformed(parser, "a parenthesis is not closed");
	return kind == REGEX_SEQUENCE ? inner : new_regex(parser, kind, inner);
}

/* -1 if no digit is next. */
static int
take_count(Parser *parser)
{
	int64_t count = -1;

	for (; isdigit(peek(parser)); parser->at++)
		count = MIN_OF(MAX_OF(count, 0) * 10 + peek(parser) - '0', UNBOUNDED - 1);
	return (int) count;
}

static bool
take_quantifier(Parser *parser, int *min, int *max)
{
	size_t start = parser->at;

	*min = peek(parser) == '+';
	*max = peek(parser) == '?' ? 1 : UNBOUNDED;
	if (take(parser, "*") || take(parser, "+") || take(parser, "?"))
		return true;
	if (take(parser, "{") && (*min = take_count(parser)) >= 0)
	{
		*max = take(parser, ",") ? take_count(parser) : *min;
		*max = *max < 0 ? UNBOUNDED : *max;
		if (take(parser, "}"))
			return true;
	}
	parser->at = start;
	return false;
}

static Regex *
parse_atom(Parser *parser)
{
	Regex *atom;
	int min;
	int max;

	if (take(parser, "("))
		return parse_group(parser);
	if (take(parser, "^"))
		return new_regex(parser, REGEX_BEGIN, NULL);
	if (take(parser, "$"))
		return new_regex(parser, REGEX_END, NULL);
	if (take(parser, "\\b") || take(parser, "\\B"))
		unsupported(parser, "a word boundary");
	if (take_quantifier(parser, &min, &max))
		malformed(parser, "a quantifier has nothing to repeat");
	atom = new_regex(parser, REGEX_SET, NULL);
	if (take(parser, "["))
		atom->set = parse_bracket(parser);
	else if (take(parser, "."))
	{
		CharRange line_ends[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};

		atom->set = charset_invert(parser->build, (CharSet){line_ends, 3, 3});
	}
	else
		add_character(parser, &atom->set, parse_bracket_member(parser, &atom->set));
	atom->set = charset_tidy(atom->set);
	return atom;
}

static Regex *
parse_repeat(Parser *parser)
{
	Regex *regex = parse_atom(parser);
	int min;
	int max;

	if (!take_quantifier(parser, &min, &max))
		return regex;
	if (min > max)
		malformed(parser, "a quantifier's numbers are out of order");
	take(parser, "?"); /* laziness does not change what matches */
	regex = new_regex(parser, REGEX_REPEAT, regex);
	regex->min = min;
	regex->max = max;
	return regex;
}

static Regex *
parse_sequence(Parser *parser)
{
	Regex *sequence = new_regex(parser, REGEX_SEQUENCE, NULL);

	while (peek(parser) >= 0 && peek(parser) != '|' && peek(parser) != ')')
		PUSH(parser->build, sequence->parts, parse_repeat(parser));
	return sequence;
}

static Regex *
parse_choice(Parser *parser)
{
	Regex *choice = parse_sequence(parser);

	if (peek(parser) == '|')
		choice = new_regex(parser, REGEX_CHOICE, choice);
	while (take(parser, "|"))
		PUSH(parser->build, choice->parts, parse_sequence(parser));
	return choice;
}

Regex *
regex_parse(Build *build, Slice pattern)
{
	Parser parser = {build, pattern, 0, 0};
	Regex *regex = parse_choice(&parser);

	if (peek(&parser) >= 0)
		malformed(&parser, "a parenthesis closes nothing");
	return regex;
}
