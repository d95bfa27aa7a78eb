/*
 * closing.c
 *		How many bytes it takes to close an array or an object.
 *
 * Measuring asks this of the empty one.  The machine asks it before it offers an item or a key, and
 * so never enters a dead end.
 */
#include "grammar/shape.h"

static int64_t
times(int count, int size)
{
	return count > 0 ? (int64_t) count * (size + ITEM_PUNCTUATION) : 0;
}

static int
closing_array(const Arrays *arrays, int count, int hits, int room)
{
	int lacking = MAX_OF(arrays->min_hits - hits, 0);
	int length =
		MAX_OF(arrays->min, lacking > 0 ? MAX_OF(count, arrays->nprefix) + lacking : count);
	int hit = size_within(arrays->hit, room);
	int rest = size_within(arrays->rest, room);
	int size = 1;

	if (length > arrays->max || hits > arrays->max_hits || arrays->min_hits > arrays->max_hits)
		return UNBOUNDED;
	for (; count < MIN_OF(length, arrays->nprefix); count++)
		size = add_sizes(size, times(1, size_within(arrays->prefix[count], room)));
	if (hit < rest)
		lacking = MIN_OF(length - count, arrays->max_hits - hits);
	return add_sizes(size, times(lacking, hit) + times(length - count - lacking, rest));
}

static int
optional_size(const Member *member, int room)
{
	return member->required ? UNBOUNDED
							: add_sizes((int64_t) member->name.len + MEMBER_PUNCTUATION,
										size_within(member->value, room));
}

/* The size of the least extra, and how many are left to write. */
static int
least_extra(const Objects *objects, int written, int room, int *left)
{
	int least = UNBOUNDED;

	*left = -written;
	for (const Extra *extra = objects->extras; extra < objects->extras + objects->nextras; extra++)
	{
		int size = add_sizes(extra->key_size + MEMBER_PUNCTUATION, size_within(extra->value, room));

		least = MIN_OF(least, size);
		*left = add_sizes(*left, size < UNBOUNDED ? extra->capacity : 0);
	}
	return least;
}

/* Of the "lacking" least among the optional members from "first" on and "left" extras. */
static int
least_optional(const Objects *objects, int first, int lacking, int extra, int left, int room)
{
	int total = 0;

	for (int taken = 0; lacking > 0;)
	{
		int size = extra > taken && left > 0 ? extra : UNBOUNDED;
		int count = size < UNBOUNDED ? left : 0;

		for (int i = first; i < objects->nmembers; i++)
		{
			int candidate = optional_size(&objects->members[i], room);

			if (candidate > taken && candidate <= size)
			{
				count = candidate < size ? 1 : count + 1;
				size = candidate;
			}
		}
		if (size == UNBOUNDED)
			return UNBOUNDED;
		total = add_sizes(total, (int64_t) MIN_OF(count, lacking) * size);
		lacking -= MIN_OF(count, lacking);
		taken = size;
	}
	return total;
}

static int
closing_object(const Objects *objects, int count, int position, int room)
{
	int first = MIN_OF(position, objects->nmembers);
	const Member *next = &objects->members[first];
	bool extra_due = objects->needs_extra != NULL && position <= objects->nmembers;
	int size = add_sizes(1, next->required_size);
	int extra;
	int left;

	count += next->nrequired + extra_due;
	if (MAX_OF(count, objects->min) > objects->max)
		return UNBOUNDED;
	if (count >= objects->min && !extra_due)
		return size;
	extra = least_extra(objects, position - first, room, &left);
	if (extra_due)
		size = add_sizes(size, extra);
	return add_sizes(
		size, least_optional(objects, first, objects->min - count, extra, left - extra_due, room));
}

int
closing_size(const Shape *shape, int count, int position, int room)
{
	return shape->kind == JSON_ARRAY ? closing_array(&shape->arrays, count, position, room)
									 : closing_object(&shape->objects, count, position, room);
}
