# Reads the help that generate.sh prints. Then it copies the template, where @VERSION@ becomes the
# version, and a line of @PART@ becomes what the other script's print_part("PART") prints.
#
# Command c, up to `commands`, has name[c], summary[c], operands[c] and items[c] items.
# Item [c, i] has a kind (usage, text, option, heading or example) and a text.
# An option also has a flag (--output), and may have a letter (-o) and a value (DIR).

function add_item(new_kind, line) {
	item = commands SUBSEP (++items[commands])
	kind[item] = current = new_kind
	text[item] = line
}

function add_option(line) {
	add_item("option", "")
	if (match(line, /^-[a-zA-Z], /)) {
		letter[item] = substr(line, 1, 2)
		line = substr(line, RLENGTH + 1)
	}
	match(line, /^--[a-z0-9-]+/)
	flag[item] = substr(line, 1, RLENGTH)
	line = substr(line, RLENGTH + 1)
	if (match(line, /^ [A-Z]+/)) {
		value[item] = substr(line, 2, RLENGTH - 1)
		line = substr(line, RLENGTH + 1)
	}
	if (sub(/^, which may be repeated, /, "", line))
		line = substr(line, 1, length(line) - 1) "; may be repeated"
	text[item] = trimmed(line)
	has[commands, flag[item]] = 1
}

function trimmed(line) {
	gsub(/^ +| +$/, "", line)
	return line
}

function replaced(line, old, new,    at, done) {
	while ((at = index(line, old))) {
		done = done substr(line, 1, at - 1) new
		line = substr(line, at + length(old))
	}
	return done line
}

# The words of a FORMAT, from a text such as "export: one (a remark), two or three".
function choices(line) {
	gsub(/ \([^)]*\)/, "", line)
	sub(/^.*: /, "", line)
	gsub(/,? or |, /, " ", line)
	return line
}

function operands_in(usage) {
	return usage ~ /PROGRAM/ ? "program" : usage ~ /TRACE/ ? "trace" : "files"
}

NR == 1 { version = $2; next }

$1 == "@command" {
	name[++commands] = $2
	sub(/^@command [a-z]+ /, "")
	summary[commands] = $0
	current = ""
	next
}

/^$/ { current = ""; next }
/^Options:$/ { next }
/^[Ee]xamples?:$/ { add_item("heading", "Example:"); current = "example"; next }
current == "example" { add_item("example", trimmed($0)); next }
sub(/^[Uu]sage: /, "") || (current == "usage" && $1 == "calltrace") {
	add_item("usage", trimmed($0))
	next
}
/^(  )?(-[a-zA-Z], )?--[a-z]/ && (/^ / || !current) { add_option(trimmed($0)); next }
current == "text" || (current && /^ /) { text[item] = trimmed(text[item] " " trimmed($0)); next }
{ add_item("text", $0) }

END {
	for (c = 1; c <= commands; c++)
		operands[c] = operands_in(text[c, 1])
	while ((status = getline line <template) > 0) {
		if (line ~ /^@[A-Z]+@$/)
			print_part(substr(line, 2, length(line) - 2))
		else
			print replaced(line, "@VERSION@", version)
	}
	if (status < 0 || !commands) {
		print "cannot fill " template >"/dev/stderr"
		exit 1
	}
}
