/*
 * mutate_json.c
 *		Changes one value of a JSON text, and leaves it JSON.
 */
#include <inttypes.h>

#include "test/fuzz/fuzz.h"

typedef struct Mutation
{
	uint64_t seed;
	Words words;
	Arena arena;
	Json *root;
	Json *donor; /* a tree of its own, so a graft makes no cycle */
	Json *parent;
	Json *value; /* the one to change */
} Mutation;

static size_t
roll(Mutation *self, size_t sides)
{
	return random_below(&self->seed, sides);
}

static void *
allocate(Mutation *self, size_t count, size_t size)
{
	InferError err;
	void *block = arena_alloc(&self->arena, count, size, &err);

	assert_non_null(block);
	return block;
}

/* By a walk from the root, so that one long list does not draw most of the changes. */
static Json *
any_value(Mutation *self, Json *value, Json **parent)
{
	for (*parent = NULL; value->count > 0 && roll(self, *parent == NULL ? 12 : 4) != 0;)
	{
		*parent = value;
		value = &value->items[roll(self, value->count)];
	}
	return value;
}

static Json
donated(Mutation *self)
{
	return *any_value(self, self->donor, &(Json *){0});
}

static Slice
any_word(Mutation *self)
{
	return self->words.items[roll(self, self->words.count)];
}

static Json
fresh_number(Mutation *self)
{
	static const char *const small[] = {"0", "1", "2", "3", "4", "5", "8", "16", "32", "64", "-1"};
	static const char *const edges[] = {
		"255",
		"256",
		"513",
		"1024",
		"65535",
		"65536",
		"1048576",
		"67108864",
		"1073741823",
		"2147483647",
		"2147483648",
		"4294967296",
		"0.5",
		"-0.25",
		"2.0",
		"1e-7",
		"1e-20",
		"1e-45",
		"1e18",
		"1e36",
		"3e38",
		"1e308",
		"1e999",
		"-1e999",
		"-0",
		"1e-2147483649",
		"9223372036854775807",
		"-9223372036854775808",
		"0.3333333333333333333333333333333333333",
		"9999999999999999999999999999999999999",
	};

	return (Json){.kind = JSON_NUMBER,
				  .text = slice_of(roll(self, 2) == 0 ? PICK_ONE(&self->seed, small)
													  : PICK_ONE(&self->seed, edges))};
}

static Json
fresh_value(Mutation *self)
{
	JsonKind kind = roll(self, JSON_OBJECT + 1);

	if (roll(self, 3) == 0)
		return donated(self);
	if (kind == JSON_NUMBER || roll(self, 5) == 0)
		return fresh_number(self);
	return (Json){.kind = kind, .text = any_word(self)};
}

static void
replace(Json *value, Json other)
{
	other.key = value->key;
	*value = other;
}

static void
insert(Mutation *self, Json *container, Json item)
{
	Json *items = allocate(self, container->count + 1, sizeof(Json));
	size_t at = roll(self, container->count + 1);

	if (item.key.data == NULL || roll(self, 3) == 0)
		item.key = any_word(self);
	for (size_t i = 0; i < container->count; i++)
		items[i + (i >= at)] = container->items[i];
	items[at] = item;
	container->items = items;
	container->count++;
}

static void
put_in_place(Mutation *self)
{
	replace(self->value, fresh_value(self));
}

static void
put_beside(Mutation *self)
{
	Json *container = self->value->kind >= JSON_ARRAY ? self->value : self->parent;

	if (container != NULL)
		insert(self, container, fresh_value(self));
}

static void
take_out(Mutation *self)
{
	Json *parent = self->parent;

	if (parent != NULL)
		*self->value = parent->items[--parent->count];
}

/* As in [value, other], {word: value} and {word: [value, other]}. */
static void
wrap(Mutation *self)
{
	size_t way = roll(self, 4);
	Json wrapped = *self->value;
	Json array = {.kind = JSON_ARRAY};
	Json object = {.kind = JSON_OBJECT};

	wrapped.key = (Slice){0};
	insert(self, &array, wrapped);
	insert(self, &array, donated(self));
	insert(self, &object, way == 1 ? array : wrapped);
	replace(self->value, way == 0 ? array : object);
}

/* Puts a word, a character or a part of another string in place of a part of this one. */
static Slice
splice(Mutation *self, Slice text)
{
	static const char *const odd[] = {"", "é", "▁", "Ġ", " ", "\n", "😀", "#", "/", "\\", "\"", "0"};
	Slice pieces[] = {any_word(self),
					  donated(self).text,
					  slice_of(PICK_ONE(&self->seed, odd)),
					  {&(char){(char) roll(self, 128)}, 1},
					  text};
	Slice piece = PICK_ONE(&self->seed, pieces);
	size_t start = roll(self, text.len + 1);
	size_t end = start + (roll(self, 2) == 0 ? roll(self, text.len - start + 1) : 0);
	char *bytes = allocate(self, text.len + piece.len, 1);
	Slice parts[] = {{text.data, start}, piece, {text.data + end, text.len - end}};
	size_t len = 0;

	for (size_t i = 0; i < COUNT_OF(parts); len += parts[i++].len)
		if (parts[i].len > 0)
			memcpy(bytes + len, parts[i].data, parts[i].len);
	return (Slice){bytes, len};
}

static void
change_key(Mutation *self)
{
	Slice *key = &self->value->key;

	*key = key->data != NULL && roll(self, 2) == 0 ? splice(self, *key) : any_word(self);
}

static Json
nearby_number(Mutation *self, const Json *number)
{
	int64_t old = fuzz_integer(number) % INT32_MAX;
	int64_t choices[] = {old + 1, old - 1, old * 2, old / 2, old ^ 1 << roll(self, 8)};
	char *text = allocate(self, 24, 1);

	infer_set_text(text, 24, "%" PRId64, PICK_ONE(&self->seed, choices));
	return roll(self, 3) == 0 ? fresh_number(self)
							  : (Json){.kind = JSON_NUMBER, .text = slice_of(text)};
}

static void
replace_all(Json *value, Json old, Json other)
{
	for (size_t i = 0; i < value->count; i++)
		replace_all(&value->items[i], old, other);
	if (value->kind == old.kind && slice_equal(value->text, old.text))
		replace(value, other);
}

/* A size must often change wherever it occurs, or the file is refused at once. */
static void
change_scalar(Mutation *self)
{
	Json *value = self->value;
	Json other = *value;

	if (value->kind == JSON_NUMBER)
		other = nearby_number(self, value);
	else if (value->kind == JSON_STRING)
		other.text = roll(self, 4) == 0 ? any_word(self) : splice(self, value->text);
	else
	{
		put_beside(self);
		return;
	}
	replace_all(roll(self, 2) == 0 ? self->root : value, *value, other);
}

void
mutate_json(Slice input, Slice donor, Words words, uint64_t seed, ByteBuffer *out)
{
	static void (*const changes[])(Mutation *) = {
		put_in_place, put_beside,	 put_beside,	take_out,	   wrap,
		change_key,	  change_scalar, change_scalar, change_scalar,
	};
	Mutation self = {.seed = seed, .words = words};
	InferError err;

	if ((self.root = (Json *) json_parse(input, "", &self.arena, &err)) != NULL &&
		(self.donor = (Json *) json_parse(donor, "", &self.arena, &err)) != NULL)
	{
		self.value = any_value(&self, self.root, &self.parent);
		PICK_ONE(&self.seed, changes)(&self);
		append_json(out, self.root);
	}
	arena_free(&self.arena);
}
