/* Prints the standard library's dates, times and paths. */
#include "replayer/state/python/printer.h"

#include "common/base/macros.h"

/* After an object's header. Dates and times are packed in bytes, the highest first. */
enum {
	HAS_ZONE = 8,
	PACKED = 9,
	PACKED_DATE_SIZE = 4,
	TIME_ZONE = 16,
	DATETIME_ZONE = 24,
	DELTA_PARTS = 8,
	ZONE_OFFSET = 0,
	ZONE_NAME = 8,
};

enum {
	PATH_PARTS_MAX = 256,
	PATH_POINTS_MAX = 4096, /* that are read, of all parts together */
};

struct packed_time {
	uint8_t hour, minute, second, microsecond[3], fold;
};

typedef VEC(uint32_t) point_list;

static void print_opening(struct printer *printer, uint64_t object)
{
	const struct python_name name =
		python_type_full_name(printer->reader, python_object_type(printer->reader, object));

	print_format(printer, "%s(", name.text);
}

static void print_day(struct printer *printer, uint64_t object)
{
	uint8_t day[PACKED_DATE_SIZE];

	python_read(printer->reader, python_field_at(printer->reader, object, PACKED), day,
		    sizeof day);
	print_format(printer, "%d, %d, %d", day[0] << 8 | day[1], day[2], day[3]);
}

static void print_zone(struct printer *printer, uint64_t object, unsigned field)
{
	const struct python_reader *reader = printer->reader;

	if (!python_read_byte(reader, python_field_at(reader, object, HAS_ZONE)))
		return;
	print_text(printer, ", tzinfo=");
	print_repr(printer, python_field(reader, object, field));
}

/* Returns what follows the clock's parts. */
static const char *print_clock(struct printer *printer, uint64_t object, unsigned field)
{
	struct packed_time time;

	python_read(printer->reader, python_field_at(printer->reader, object, field), &time,
		    sizeof time);

	const int microsecond =
		time.microsecond[0] << 16 | time.microsecond[1] << 8 | time.microsecond[2];

	print_format(printer, "%d, %d", time.hour, time.minute);
	if (time.second || microsecond)
		print_format(printer, ", %d", time.second);
	if (microsecond)
		print_format(printer, ", %d", microsecond);
	return time.fold ? ", fold=1)" : ")";
}

void print_date(struct printer *printer, uint64_t object)
{
	print_opening(printer, object);
	print_day(printer, object);
	print_text(printer, ")");
}

void print_time(struct printer *printer, uint64_t object)
{
	print_opening(printer, object);

	const char *end = print_clock(printer, object, PACKED);

	print_zone(printer, object, TIME_ZONE);
	print_text(printer, end);
}

void print_datetime(struct printer *printer, uint64_t object)
{
	print_opening(printer, object);
	print_day(printer, object);
	print_text(printer, ", ");

	const char *end = print_clock(printer, object, PACKED + PACKED_DATE_SIZE);

	print_zone(printer, object, DATETIME_ZONE);
	print_text(printer, end);
}

struct delta {
	int32_t parts[3];
};

static struct delta delta_read(const struct python_reader *reader, uint64_t object)
{
	struct delta delta;

	python_read(reader, python_field_at(reader, object, DELTA_PARTS), &delta, sizeof delta);
	return delta;
}

void print_timedelta(struct printer *printer, uint64_t object)
{
	static const char *const names[] = { "days", "seconds", "microseconds" };
	const struct delta delta = delta_read(printer->reader, object);
	size_t count = 0;

	print_opening(printer, object);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (delta.parts[i])
			print_format(printer, "%s%s=%d", count++ ? ", " : "", names[i],
				     delta.parts[i]);
	print_text(printer, count ? ")" : "0)");
}

void print_timezone(struct printer *printer, uint64_t object)
{
	const uint64_t offset = python_field(printer->reader, object, ZONE_OFFSET);
	const uint64_t name = python_field(printer->reader, object, ZONE_NAME);
	const struct delta delta = delta_read(printer->reader, offset);

	if (!name && !delta.parts[0] && !delta.parts[1] && !delta.parts[2]) {
		print_text(printer, "datetime.timezone.utc");
		return;
	}
	print_opening(printer, object);
	print_repr(printer, offset);
	if (name) {
		print_text(printer, ", ");
		print_repr(printer, name);
	}
	print_text(printer, ")");
}

/* Joins the parts with slashes. One that is absolute starts afresh. False if they are too long. */
static bool join_parts(const struct python_reader *reader, uint64_t parts, point_list *path)
{
	const uint64_t count = python_object_size(reader, parts);
	uint64_t room = PATH_POINTS_MAX;

	for (uint64_t i = 0; i < count; i++) {
		const uint64_t part = python_sequence_item(reader, parts, i);
		const struct python_units units = python_units_of(reader, part, PYTHON_IS_STR);

		if (i == PATH_PARTS_MAX || !python_has_flag(reader, part, PYTHON_TYPE_STR) ||
		    units.count > room)
			return false;
		room -= units.count;
		if (units.count && python_unit(reader, units, 0) == '/')
			path->count = 0;
		else if (path->count && *vec_last(path) != '/')
			vec_push(path, '/');
		for (uint64_t j = 0; j < units.count; j++)
			vec_push(path, (uint32_t)python_unit(reader, units, j));
	}
	return true;
}

/* Drops names that are empty or ".". Exactly two slashes are a root of their own. */
static point_list normalise(const point_list *path)
{
	point_list normal = { 0 };
	size_t at = 0;

	while (at < path->count && path->items[at] == '/')
		at++;

	const size_t root = at == 2 ? at : MIN(at, 1);

	for (size_t i = 0; i < root; i++)
		vec_push(&normal, '/');
	for (size_t end = at; at < path->count; at = ++end) {
		while (end < path->count && path->items[end] != '/')
			end++;
		if (end == at || (end == at + 1 && path->items[at] == '.'))
			continue;
		if (normal.count > root)
			vec_push(&normal, '/');
		for (; at < end; at++)
			vec_push(&normal, path->items[at]);
	}
	if (!normal.count)
		vec_push(&normal, '.');
	return normal;
}

/* From 3.12 a path keeps what it was made from, and parses that only when it must. The list is
 * empty if the parts cannot be read. */
static point_list path_read(const struct python_reader *reader, uint64_t object)
{
	const uint64_t parts = python_member(reader, object,
					     reader->layout->minor >= 12 ? "_raw_paths" : "_parts");
	point_list joined = { 0 }, path = { 0 };

	if (parts && join_parts(reader, parts, &joined))
		path = normalise(&joined);
	vec_free(&joined);
	return path;
}

void print_path(struct printer *printer, uint64_t object)
{
	point_list path = path_read(printer->reader, object);

	if (path.count) {
		print_type_name(printer, object);
		print_text(printer, "(");
		print_quoted_points(printer, path.items, path.count);
		print_text(printer, ")");
	} else {
		print_instance(printer, object);
	}
	vec_free(&path);
}

bool print_path_plain(struct printer *printer, uint64_t object)
{
	point_list path = path_read(printer->reader, object);
	const bool is_read = path.count;

	print_points(printer, path.items, path.count);
	vec_free(&path);
	return is_read;
}
