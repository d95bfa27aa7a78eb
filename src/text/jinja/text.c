/*
 * text.c
 *		Building, searching and trimming strings without losing track of their trust.
 */
#include "text/jinja/text.h"

#include "text/utf8.h"

#define SHARP_S 0xDF

/*
 * Room that only fills up.  A text that ends where the filled part does can grow in place without
 * disturbing the texts that share its bytes, so "a + b + c" and "s = s + x" take linear time.
 */
typedef struct TextStore
{
	size_t capacity;
	size_t used;
	char bytes[]; /* then as many again, for their trust */
} TextStore;

void
text_copy_trust(Text text, char *trust)
{
	if (text.store != NULL && text.bytes.len > 0)
		memcpy(trust, text.bytes.data + text.store->capacity, text.bytes.len);
	else
		memset(trust, text.trusted, text.bytes.len);
}

static void
store_append(TextStore *store, Text text)
{
	if (text.bytes.len == 0)
		return;
	memcpy(store->bytes + store->used, text.bytes.data, text.bytes.len);
	text_copy_trust(text, store->bytes + store->capacity + store->used);
	store->used += text.bytes.len;
}

static void
append_to_store(Context *cx, Text *text, Text more)
{
	TextStore *store = text->store;
	size_t len = text->bytes.len + more.bytes.len;

	if (more.bytes.len == 0 || !jinja_spend(cx, more.bytes.len))
		return;
	if (store == NULL || text->bytes.data + text->bytes.len != store->bytes + store->used ||
		more.bytes.len > store->capacity - store->used)
	{
		size_t capacity = len + len / 2 + 32;

		store = jinja_alloc(cx, 1, sizeof *store + 2 * capacity);
		if (store == NULL)
			return;
		store->capacity = capacity;
		store_append(store, *text);
	}
	store_append(store, more);
	*text = (Text){.bytes = {store->bytes + store->used - len, len}, .store = store};
}

void
text_append(Context *cx, Text *text, Text more)
{
	if (text->bytes.len == 0)
		*text = more;
	else
		append_to_store(cx, text, more);
}

void
text_append_copy(Context *cx, Text *text, Slice more, bool trusted)
{
	append_to_store(cx, text, (Text){.bytes = more, .trusted = trusted});
}

void
text_append_string(Context *cx, Text *text, const char *untrusted)
{
	text_append_copy(cx, text, slice_of(untrusted), false);
}

void
text_append_character(Context *cx, Text *text, int32_t character, bool trusted)
{
	uint8_t bytes[4];
	size_t len = (size_t) utf8proc_encode_char(character, bytes);

	text_append_copy(cx, text, (Slice){(const char *) bytes, len}, trusted);
}

bool
text_is_space(int32_t character)
{
	utf8proc_category_t category;

	if (character <= 0x85)
		return (character >= '\t' && character <= '\r') ||
			   (character >= 0x1C && character <= ' ') || character == 0x85;
	category = utf8proc_category(character);
	return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

size_t
text_length(Context *cx, Text text)
{
	size_t count = 0;

	if (jinja_spend(cx, text.bytes.len))
		for (size_t at = 0; at < text.bytes.len; count++)
			utf8_next(text.bytes, &at);
	return count;
}

size_t
text_offset(Context *cx, Text text, size_t character)
{
	size_t at = 0;

	for (; character > 0 && at < text.bytes.len; character--)
		utf8_next(text.bytes, &at);
	jinja_spend(cx, at);
	return at;
}

size_t
text_find(Context *cx, Text text, size_t from, Text needle)
{
	Slice rest = text_part(text, from, text.bytes.len).bytes;
	const char *found;

	if (needle.bytes.len == 0)
		return from;
	found = memmem(rest.data, rest.len, needle.bytes.data, needle.bytes.len);
	if (found != NULL)
		rest.len = (size_t) (found - rest.data);
	/* memmem() looks at several bytes at a time. */
	jinja_spend(cx, rest.len / 4 + needle.bytes.len);
	return found != NULL ? from + rest.len : NOT_FOUND;
}

static bool
is_stripped(Context *cx, Text character, const Text *characters)
{
	size_t at = 0;

	if (!jinja_spend(cx, STEP_COST / 4))
		return false;
	if (characters != NULL)
		return text_find(cx, *characters, 0, character) != NOT_FOUND;
	return text_is_space(utf8_next(character.bytes, &at));
}

Text
text_strip(Context *cx, Text text, const Text *characters, Sides sides)
{
	size_t start = 0;
	size_t end = text.bytes.len;

	for (size_t next = start; (sides & LEFT_SIDE) && start < end; start = next)
	{
		utf8_next(text.bytes, &next);
		if (!is_stripped(cx, text_part(text, start, next), characters))
			break;
	}
	for (size_t last = end; (sides & RIGHT_SIDE) && start < end; end = last)
	{
		do
			last--;
		while (last > start && utf8_is_continuation(text.bytes.data[last]));
		if (!is_stripped(cx, text_part(text, last, end), characters))
			break;
	}
	return text_part(text, start, end);
}

/* "previous" is -1 at the start. */
static bool
wants_capital(LetterCase letter_case, int32_t previous)
{
	switch (letter_case)
	{
		case FIRST_UPPER:
			return previous < 0;
		case WORDS_UPPER:
			return previous < 0 || text_is_space(previous) ||
				   (previous > 0 && previous < 0x80 && strchr("-({[<", previous) != NULL);
		case LETTERS_UPPER:
			return previous < 0 || utf8proc_toupper(previous) == utf8proc_tolower(previous);
		default:
			return letter_case == UPPER_CASE;
	}
}

Text
text_change_case(Context *cx, Text text, LetterCase letter_case)
{
	Text changed = {0};
	int32_t previous = -1;

	for (size_t at = 0; at < text.bytes.len && jinja_spend(cx, STEP_COST / 2);)
	{
		char trusted;
		int32_t character;

		text_copy_trust(text_part(text, at, at + 1), &trusted);
		character = utf8_next(text.bytes, &at);
		if (character < 0)
			character = 0xFFFD;
		if (!wants_capital(letter_case, previous))
			text_append_character(cx, &changed, utf8proc_tolower(character), trusted);
		else if (character == SHARP_S)
			text_append_copy(cx, &changed, slice_of(letter_case == UPPER_CASE ? "SS" : "Ss"),
							 trusted);
		else
			text_append_character(cx, &changed, utf8proc_toupper(character), trusted);
		previous = character;
	}
	return changed;
}
