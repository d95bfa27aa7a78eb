/*
 * lexer.c
 *		Jinja's lexical rules, with trim_blocks and lstrip_blocks on as Hugging Face has them.
 */
#include "text/jinja/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "text/utf8.h"

/* So that comparing two names is a small, fixed amount of work. */
#define MAX_NAME_BYTES 128

/* Every kind of line end becomes "\n".  One at the very end is dropped, and so is a BOM. */
void
lexer_start(Lexer *lexer, Context *cx, Slice source)
{
	char *copy = jinja_alloc(cx, source.len + 1, 1);
	size_t len = 0;

	*lexer = (Lexer){.cx = cx, .line = 1};
	if (copy == NULL)
		return;
	source = slice_without_bom(source);
	if (utf8_valid_length(source) < source.len)
		jinja_syntax_error(cx, "text that is not UTF-8");
	for (size_t i = 0; i < source.len; i++)
		if (source.data[i] == '\r')
			copy[len++] = '\n';
		else if (source.data[i] != '\n' || i == 0 || source.data[i - 1] != '\r')
			copy[len++] = source.data[i];
	if (len > 0 && copy[len - 1] == '\n')
		copy[--len] = '\0';
	lexer->start = lexer->at = copy;
	lexer->end = copy + len;
}

static Slice
between(const char *start, const char *end)
{
	return (Slice){start, (size_t) (end - start)};
}

static void
move_to(Lexer *lexer, const char *place)
{
	for (; lexer->at < place; lexer->at++)
		lexer->line += *lexer->at == '\n';
}

static void
skip_spaces(Lexer *lexer)
{
	Text rest = text_trusted(between(lexer->at, lexer->end));

	move_to(lexer, lexer->end - text_strip(lexer->cx, rest, NULL, LEFT_SIDE).bytes.len);
}

static bool
is_sign(char c)
{
	return c == '-' || c == '+';
}

static bool
opens_tag(const char *at)
{
	return at[0] == '{' && (at[1] == '{' || at[1] == '%' || at[1] == '#');
}

/* Steps over "}}", "%}" or "#}" and the whitespace that goes with it. */
static void
close_tag(Lexer *lexer, const char *closer, char sign)
{
	move_to(lexer, closer + 2);
	if (sign == '-')
		skip_spaces(lexer);
	else if (sign != '+' && closer[0] != '}' && *lexer->at == '\n')
		move_to(lexer, lexer->at + 1);
	lexer->closer = NULL;
}

static void
skip_comment(Lexer *lexer)
{
	const char *body = lexer->at + 2 + is_sign(lexer->at[2]);
	const char *closer = memmem(body, (size_t) (lexer->end - body), "#}", 2);

	if (closer == NULL)
		jinja_syntax_error(lexer->cx, "a comment that does not end");
	else
		close_tag(lexer, closer, closer > body ? closer[-1] : '\0');
}

/* The text up to the next tag, less the whitespace that the tag takes with it. */
static Text
read_text(Lexer *lexer)
{
	const char *start = lexer->at;
	const char *tag = start;
	const char *line;
	Text text;

	while (tag < lexer->end && !opens_tag(tag))
		tag++;
	move_to(lexer, tag);
	text = text_trusted(between(start, tag));
	if (tag < lexer->end && tag[2] == '-')
		return text_strip(lexer->cx, text, NULL, RIGHT_SIDE);
	if (tag == lexer->end || tag[2] == '+' || tag[1] == '{')
		return text;
	for (line = tag; line > start && line[-1] != '\n';)
		line--;
	if ((line == lexer->start || line[-1] == '\n') &&
		text_strip(lexer->cx, text_trusted(between(line, tag)), NULL, LEFT_SIDE).bytes.len == 0)
		return text_trusted(between(start, line));
	return text;
}

/* Reads up to "most" digits, and fails unless there are at least "least". */
static int32_t
read_code_point(Lexer *lexer, int base, int least, int most)
{
	char digits[9] = {0};
	int count = 0;
	long code;

	while (count < most &&
		   (base == 16 ? isxdigit((uint8_t) *lexer->at) : *lexer->at >= '0' && *lexer->at <= '7'))
		digits[count++] = *lexer->at++;
	code = strtol(digits, NULL, base);
	if (count >= least && code <= 0x10FFFF && utf8proc_codepoint_valid((int32_t) code))
		return (int32_t) code;
	jinja_syntax_error(lexer->cx, "an escape that is not a character");
	return 0;
}

/* Starts after the backslash, which stays in the string if Python knows no such escape. */
static void
read_escape(Lexer *lexer, Text *text)
{
	static const char escaped[] = "\\'\"abfnrtv";
	static const char plain[] = "\\'\"\a\b\f\n\r\t\v";
	char letter = *lexer->at;
	const char *found = letter != '\0' ? strchr(escaped, letter) : NULL;
	int hex_digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
	int32_t character = '\\';

	if (found != NULL || hex_digits > 0 || letter == '\n')
		move_to(lexer, lexer->at + 1);
	if (found != NULL)
		character = (uint8_t) plain[found - escaped];
	else if (hex_digits > 0)
		character = read_code_point(lexer, 16, hex_digits, hex_digits);
	else if (letter >= '0' && letter <= '7')
		character = read_code_point(lexer, 8, 1, 3);
	else if (letter == 'N')
		jinja_refuse(lexer->cx, "escape \"\\N\"");
	if (letter != '\n')
		text_append_character(lexer->cx, text, character, true);
}

static Value
read_string(Lexer *lexer)
{
	char quote = *lexer->at++;
	Text text = text_trusted(slice_of(""));

	while (!lexer->cx->failed)
	{
		const char *stop = lexer->at;

		while (stop < lexer->end && *stop != quote && *stop != '\\')
			stop++;
		if (stop == lexer->end)
		{
			jinja_syntax_error(lexer->cx, "a string that does not end");
			break;
		}
		text_append(lexer->cx, &text, text_trusted(between(lexer->at, stop)));
		move_to(lexer, stop + 1);
		if (*stop == quote)
			break;
		read_escape(lexer, &text);
	}
	return value_string(text);
}

/* Where digits with underscores among them end. */
static const char *
skip_digits(const char *at)
{
	while (isdigit((uint8_t) at[0]) || (at[0] == '_' && isdigit((uint8_t) at[1])))
		at++;
	return at;
}

static Value
read_number(Lexer *lexer)
{
	const char *integer_end = skip_digits(lexer->at);
	const char *end = integer_end;
	Text digits = {0};
	Value number;

	/* "a.0.1" is two subscripts. */
	if (lexer->at[-1] != '.' && end[0] == '.' && isdigit((uint8_t) end[1]))
		end = skip_digits(end + 1);
	if ((*end == 'e' || *end == 'E') && isdigit((uint8_t) end[1 + is_sign(end[1])]))
		end = skip_digits(end + 1 + is_sign(end[1]));
	for (; lexer->at < end; lexer->at++)
		if (*lexer->at != '_')
			text_append_character(lexer->cx, &digits, *lexer->at, false);
	text_append_character(lexer->cx, &digits, '\0', false);
	if (lexer->cx->failed)
		return UNDEFINED;
	if (end != integer_end)
		return value_float(strtod(digits.bytes.data, NULL));
	errno = 0;
	number = value_int(strtoll(digits.bytes.data, NULL, 10));
	return errno == 0 ? number : jinja_refuse(lexer->cx, "an integer of more than 64 bits");
}

static bool
is_name_byte(char c)
{
	return isalnum((uint8_t) c) || c == '_' || (uint8_t) c >= 0x80;
}

static void
read_symbol(Lexer *lexer)
{
	static const char singles[] = "+-*/%~<>=.,:|()[]{}";
	char c = *lexer->at;
	char next = lexer->at[1];

	if ((next == '=' && (c == '=' || c == '!' || c == '<' || c == '>')) ||
		(next == c && (c == '*' || c == '/')))
		lexer->at++;
	else if (c == '\0' || strchr(singles, c) == NULL)
		jinja_syntax_error(lexer->cx, "unexpected character \"%c\"", c);
	lexer->open_brackets += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
	lexer->at++;
}

static LexemeKind
read_in_tag(Lexer *lexer, Value *value)
{
	char c = *lexer->at;
	const char *closer = lexer->at + (c == '-' || (c == '+' && lexer->closer[0] == '%'));

	if (lexer->open_brackets <= 0 && strncmp(closer, lexer->closer, 2) == 0)
	{
		close_tag(lexer, closer, c);
		return LEX_CLOSE;
	}
	if (c == '"' || c == '\'' || isdigit((uint8_t) c))
	{
		*value = isdigit((uint8_t) c) ? read_number(lexer) : read_string(lexer);
		return LEX_CONSTANT;
	}
	if (!is_name_byte(c))
	{
		read_symbol(lexer);
		return LEX_SYMBOL;
	}
	for (int len = 0; is_name_byte(*lexer->at); len++, lexer->at++)
		if (len == MAX_NAME_BYTES)
			jinja_set_error(lexer->cx, INFER_ERR_LIMIT, "has a name of more than %d bytes", len);
	return LEX_NAME;
}

static LexemeKind
read_outside(Lexer *lexer, Value *value)
{
	bool prints = lexer->at[1] == '{';

	if (!opens_tag(lexer->at))
	{
		*value = value_string(read_text(lexer));
		return LEX_TEXT;
	}
	lexer->closer = prints ? "}}" : "%}";
	lexer->at += 2 + is_sign(lexer->at[2]);
	return prints ? LEX_OPEN_PRINT : LEX_OPEN_TAG;
}

Lexeme
lexer_next(Lexer *lexer)
{
	Context *cx = lexer->cx;
	Lexeme lexeme = {.kind = LEX_END, .spelling = slice_of("")};

	if (!cx->failed && lexer->closer != NULL)
		skip_spaces(lexer);
	while (!cx->failed && lexer->closer == NULL && strncmp(lexer->at, "{#", 2) == 0)
	{
		cx->line = lexer->line;
		skip_comment(lexer);
	}
	cx->line = lexeme.line = lexer->line;
	if (cx->failed || lexer->at == lexer->end)
		return lexeme;
	lexeme.spelling.data = lexer->at;
	lexeme.kind = (lexer->closer != NULL ? read_in_tag : read_outside)(lexer, &lexeme.value);
	lexeme.spelling = between(lexeme.spelling.data, lexer->at);
	return lexeme;
}
