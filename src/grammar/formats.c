/*
 * formats.c
 *		The formats of JSON Schema, as regular expressions.
 *
 * Dates and times are also what PostgreSQL and Python can read: no year 0, no leap second, an
 * offset under 16 hours and bounded digits.
 */
#include "grammar/formats.h"

#include "grammar/regex.h"

#define YEAR "([1-9]\\d{3}|0[1-9]\\d\\d|00[1-9]\\d|000[1-9])"
#define FOURS "(0[48]|[2468][048]|[13579][26])"
#define MONTH_DAY \
	"((0[13578]|1[02])-(0[1-9]|[12]\\d|3[01])|(0[469]|11)-(0[1-9]|[12]\\d|30)|" \
	"02-(0[1-9]|1\\d|2[0-8]))"
#define DATE "(" YEAR "-" MONTH_DAY "|(\\d\\d" FOURS "|" FOURS "00)-02-29)"
#define TIME "([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(\\.\\d{1,9})?([Zz]|[+-](0\\d|1[0-5]):[0-5]\\d)"
#define ANY_DATE "\\d{4}-\\d\\d-\\d\\d"
#define ANY_TIME "\\d\\d:\\d\\d:\\d\\d[^]*"

#define COUNT "\\d{1,6}"
#define DURATION_TIME "T(" COUNT "H(" COUNT "M(" COUNT "S)?)?|" COUNT "M(" COUNT "S)?|" COUNT "S)"
#define DURATION_DATE "(" COUNT "Y(" COUNT "M(" COUNT "D)?)?|" COUNT "M(" COUNT "D)?|" COUNT "D)"
#define DURATION "P(" DURATION_DATE "(" DURATION_TIME ")?|" DURATION_TIME "|" COUNT "W)"

#define HEX "[0-9A-Fa-f]"
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define IPV4 OCTET "(\\." OCTET "){3}"
#define H16 HEX "{1,4}"
#define GROUPS(count) "(" H16 ":){" count "}"
#define UP_TO(count) "(" GROUPS("0," count) H16 ")?::"
#define IPV6 \
	"((" GROUPS("6") "|::" GROUPS("5") "|" UP_TO("0") GROUPS("4") "|" UP_TO("1") \
		GROUPS("3") "|" UP_TO("2") GROUPS("2") "|" UP_TO("3") \
			GROUPS("1") "|" UP_TO("4") ")(" H16 ":" H16 "|" IPV4 ")|" UP_TO("5") H16 \
		"|" UP_TO("6") ")"

/* "--" in the third and fourth place is kept for Punycode, which has rules of its own. */
#define ALNUM "[A-Za-z0-9]"
#define LDH "[A-Za-z0-9-]"
#define LABEL \
	ALNUM "(" LDH "{0,2}" ALNUM "|" LDH "(" ALNUM LDH "|-" ALNUM ")" LDH "{0,58}" ALNUM ")?"
#define HOSTNAME LABEL "(\\." LABEL ")*"
#define ATOM "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
#define DOMAIN_PART ALNUM "(" LDH "*" ALNUM ")?"
#define EMAIL ATOM "(\\." ATOM ")*@" DOMAIN_PART "(\\." DOMAIN_PART ")*"

/* RFC 3986.  "more" is what RFC 3987 adds to the unreserved characters. */
#define UCS \
	"\\u00A0-\\uD7FF\\uF900-\\uFDCF\\uFDF0-\\uFFEF\\u{10000}-\\u{1FFFD}\\u{20000}-\\u{2FFFD}"
#define URI_CHAR(more) "([A-Za-z0-9._~!$&'()*+,;=" more "-]|%" HEX HEX ")"
#define AUTHORITY(more) "//(" URI_CHAR(more ":") "*@)?(\\[" IPV6 "\\]|" URI_CHAR(more) "*)(:\\d*)?"
#define SEGMENTS(more) "(/" URI_CHAR(more ":@") "*)*"
#define ROOTED(more) \
	AUTHORITY(more) SEGMENTS(more) "|/(" URI_CHAR(more ":@") "+" SEGMENTS(more) ")?"
#define URI_TAIL(more) "(\\?" URI_CHAR(more ":@/?") "*)?(#" URI_CHAR(more ":@/?") "*)?"
#define SCHEME "[A-Za-z][A-Za-z0-9+.-]*:"
#define URI(more) \
	SCHEME "(" ROOTED(more) "|" URI_CHAR(more ":@") "+" SEGMENTS(more) ")?" URI_TAIL(more)
#define URI_REFERENCE(more) \
	"((" SCHEME ")?(" ROOTED(more) ")?|(" SCHEME URI_CHAR(more ":@") "+|" URI_CHAR( \
		more "@") "+)" SEGMENTS(more) ")" URI_TAIL(more)

#define VARIABLE "\\w+(\\.\\w+)*(:[1-9]\\d{0,2}|\\*)?"
#define URI_TEMPLATE \
	"([!#$&(-;=?-\\[\\]_a-z~]|%" HEX HEX "|\\{[+#./;?&]?" VARIABLE "(," VARIABLE ")*\\})*"
#define POINTER "(/([^/~]|~[01])*)*"

/* Expressions that every dialect reads, with groups two deep. */
#define RE_ESCAPE "\\\\[dDsSwWnrt!-/:-@\\[-^{-~]"
#define RE_BRACKET "\\[\\^?-?([^\\\\\\[\\]^&|~-]|" RE_ESCAPE "|a-[fz]|A-[FZ]|[01]-9)+-?\\]"
#define RE_REPEAT "(([*+?]|\\{\\d(,(9|[1-9]\\d{1,2})?)?\\})\\?\?)?"
#define RE_TERMS(group) \
	"([|^$]|([^\\\\^$|?*+()\\[\\]{}]|" RE_ESCAPE "|" RE_BRACKET group ")" RE_REPEAT ")*"
#define RE_GROUP(inner) "|\\((\\?:)?" inner "\\)"
#define REGEX RE_TERMS(RE_GROUP(RE_TERMS(RE_GROUP(RE_TERMS("")))))

static const Format formats[FORMAT_COUNT] = {
	{"date", DATE, "0000-\\d\\d-\\d\\d|" DATE, UNBOUNDED},
	{"time", TIME, ANY_TIME, UNBOUNDED},
	{"date-time", DATE "[Tt]" TIME, ANY_DATE "[Tt ]" ANY_TIME, UNBOUNDED},
	{"duration", DURATION, "[+-]?[Pp][^]*", UNBOUNDED},
	{"uuid", HEX "{8}(-" HEX "{4}){3}-" HEX "{12}", NULL, UNBOUNDED},
	{"ipv4", IPV4, NULL, UNBOUNDED},
	{"ipv6", IPV6, NULL, UNBOUNDED},
	{"hostname", HOSTNAME, "[A-Za-z0-9.-]+\\n?", 253},
	{"idn-hostname", HOSTNAME, "[^ /:@]+", 253},
	{"email", EMAIL, "[^]*@[^]*", UNBOUNDED},
	{"idn-email", EMAIL, "[^]*@[^]*", UNBOUNDED},
	{"uri", URI(""), SCHEME "[^ ]*", UNBOUNDED},
	{"uri-reference", URI_REFERENCE(""), "[^ ]*", UNBOUNDED},
	{"iri", URI(UCS), SCHEME "[^ ]*", UNBOUNDED},
	{"iri-reference", URI_REFERENCE(UCS), "[^ ]*", UNBOUNDED},
	{"uri-template", URI_TEMPLATE, "[^]*", UNBOUNDED},
	{"json-pointer", POINTER, NULL, UNBOUNDED},
	{"relative-json-pointer", "(0|[1-9]\\d{0,8})(#|" POINTER ")", "\\d[^]*", UNBOUNDED},
	{"regex", REGEX, "[^]*", UNBOUNDED},
};

const Format *
format_find(Slice name)
{
	for (const Format *format = formats; format < formats + FORMAT_COUNT; format++)
		if (slice_is(name, format->name))
			return format;
	return NULL;
}

/* It has a budget of its own, so that a schema's fate does not depend on what was built before. */
static const Automaton *
build_apart(const char *pattern, Arena *kept, Arena *scratch, InferError *err)
{
	Build build = {.kept = kept, .scratch = scratch, .err = err};

	if (setjmp(build.escape) != 0)
		return NULL;
	return regex_compile(&build, slice_of(pattern), true);
}

const Automaton *
format_automaton(Build *build, FormatCache *cache, const Format *format, bool wide)
{
	const Automaton **built;
	Arena scratch = {0};

	wide = wide && format->wide != NULL;
	built = &cache->built[format - formats][wide];
	if (*built == NULL)
		*built =
			build_apart(wide ? format->wide : format->narrow, &cache->arena, &scratch, build->err);
	arena_free(&scratch);
	if (*built == NULL)
		build_abandon(build);
	return *built;
}
