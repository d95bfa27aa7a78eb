/*
 * sentencepiece_model.c
 *		Reads tokenizer.model, which is SentencePiece's model as a protocol buffer.
 */
#include "import/sentencepiece_model.h"

#include "import/folder.h"

/* The numbers of fields, in each kind of message. */
enum
{
	MODEL_PIECE = 1,
	MODEL_TRAINER = 2,
	MODEL_NORMALIZER = 3,
	PIECE_TEXT = 1,
	PIECE_SCORE = 2,
	PIECE_TYPE = 3,
	TRAINER_ALGORITHM = 3,
	TRAINER_SPACE_AS_SUFFIX = 24,
	TRAINER_BYTE_FALLBACK = 35,
	NORMALIZER_CHARACTER_MAP = 2,
	NORMALIZER_ADDS_SPACE = 3,
	NORMALIZER_SQUEEZES_SPACES = 4,
	NORMALIZER_ESCAPES_SPACES = 5
};

#define ALGORITHM_UNIGRAM 1
#define ALGORITHM_BPE 2
#define LAST_PIECE_TYPE 6

/* The low bits of a field's tag. */
enum
{
	WIRE_VARINT = 0,
	WIRE_8_BYTES = 1,
	WIRE_COUNTED = 2,
	WIRE_4_BYTES = 5
};

typedef struct Field
{
	uint64_t number;
	uint64_t value; /* of a varint */
	Slice bytes;	/* of any other kind */
} Field;

static bool
take_varint(Slice *rest, uint64_t *value)
{
	*value = 0;
	for (int shift = 0; shift < 64 && rest->len > 0; shift += 7)
	{
		uint8_t byte = (uint8_t) *rest->data++;

		rest->len--;
		*value |= (uint64_t) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* False at the end of the message, or at damage, which it leaves in the message. */
static bool
take_field(Slice *message, Field *field)
{
	Slice rest = *message;
	uint64_t tag;
	uint64_t len;

	if (!take_varint(&rest, &tag))
		return false;
	*field = (Field){.number = tag >> 3};
	switch (tag & 7)
	{
		case WIRE_VARINT:
			len = take_varint(&rest, &field->value) ? 0 : UINT64_MAX;
			break;
		case WIRE_COUNTED:
			if (!take_varint(&rest, &len))
				return false;
			break;
		case WIRE_4_BYTES:
			len = 4;
			break;
		case WIRE_8_BYTES:
			len = 8;
			break;
		default:
			return false;
	}
	if (len > rest.len)
		return false;
	field->bytes = (Slice){rest.data, len};
	*message = (Slice){rest.data + len, rest.len - len};
	return true;
}

static bool
is_whole(Slice message)
{
	for (Field field; take_field(&message, &field);)
		continue;
	return message.len == 0;
}

/* The last field with this number, or else one with the usual value. */
static Field
field_of(Slice message, uint64_t number, uint64_t usual)
{
	Field found = {number, usual, slice_of("")};

	for (Field field; take_field(&message, &field);)
		if (field.number == number)
			found = field;
	return found;
}

static const char *
foreign_setting(Slice trainer, Slice normalizer)
{
	uint64_t algorithm = field_of(trainer, TRAINER_ALGORITHM, ALGORITHM_UNIGRAM).value;

	if (algorithm != ALGORITHM_BPE)
		return algorithm == ALGORITHM_UNIGRAM ? "with model_type unigram"
											  : "with model_type word or char";
	if (field_of(trainer, TRAINER_BYTE_FALLBACK, false).value == false)
		return "without byte_fallback";
	if (field_of(trainer, TRAINER_SPACE_AS_SUFFIX, false).value != false)
		return "with treat_whitespace_as_suffix";
	if (field_of(normalizer, NORMALIZER_CHARACTER_MAP, 0).bytes.len > 0)
		return "with a normalization rule";
	if (field_of(normalizer, NORMALIZER_SQUEEZES_SPACES, true).value != false)
		return "with remove_extra_whitespaces";
	if (field_of(normalizer, NORMALIZER_ESCAPES_SPACES, true).value == false)
		return "without escape_whitespaces";
	return NULL;
}

static bool
read_piece(Slice message, SentencePiece *piece)
{
	Slice score = field_of(message, PIECE_SCORE, 0).bytes;
	uint64_t type = field_of(message, PIECE_TYPE, 1).value;

	*piece = (SentencePiece){field_of(message, PIECE_TEXT, 0).bytes, .type = (int32_t) type};
	if (score.len == sizeof piece->score)
		memcpy(&piece->score, score.data, score.len);
	return is_whole(message) && piece->text.len > 0 && type >= 1 && type <= LAST_PIECE_TYPE;
}

bool
sentencepiece_model_read(Slice model, PieceTaker take, void *state, bool *adds_space,
						 InferError *err)
{
	Slice trainer = field_of(model, MODEL_TRAINER, 0).bytes;
	Slice normalizer = field_of(model, MODEL_NORMALIZER, 0).bytes;
	const char *foreign = foreign_setting(trainer, normalizer);
	int id = 0;

	if (trainer.len == 0 || !is_whole(model) || !is_whole(trainer) || !is_whole(normalizer))
		return folder_invalid(err, SENTENCEPIECE_FILE, "It is not a whole SentencePiece model.");
	if (foreign != NULL)
	{
		infer_fail(err, INFER_ERR_UNSUPPORTED, "SentencePiece %s is not supported", foreign);
		return infer_hint(err,
						  "Use a model whose tokenizer is like Llama 2's, Mistral's or Gemma's.");
	}
	*adds_space = field_of(normalizer, NORMALIZER_ADDS_SPACE, true).value != false;
	for (Field field; take_field(&model, &field);)
	{
		SentencePiece piece;

		if (field.number != MODEL_PIECE)
			continue;
		if (!read_piece(field.bytes, &piece))
			return folder_invalid(err, SENTENCEPIECE_FILE, "Piece %d is damaged.", id);
		if (!take(state, id++, &piece))
			return false;
	}
	return true;
}
