package payload

import (
	"slices"
	"strings"
	"unicode"
)

// field is one value of a query or a body.
type field struct {
	// path is a form's name alone, or the keys that lead to a JSON value. An index of a list is the empty key.
	path []key
	Value
}

// key is a name as it was written, and as the most lenient frameworks read it.
type key struct{ written, loose string }

func keyOf(written string) key { return key{written, Loose(written)} }

// Loose keeps a name's letters and digits, in one case: to some framework,
// user.email, user[email], USER_EMAIL and UserEmail are each other.
func Loose(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	return strings.Map(looseRune, name)
}

// looseRune is -1 for a rune that does not count.
func looseRune(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return unicode.ToLower(unicode.ToUpper(r))
	}
	return -1
}

// name joins the path with dots, and writes a form's user[email] as user.email.
func (f field) name() string {
	written := make([]string, len(f.path))
	for i, k := range f.path {
		written[i] = k.written
	}
	return dotted(strings.Join(written, "."))
}

var brackets = strings.NewReplacer("[", ".", "]", "")

func dotted(name string) string { return brackets.Replace(name) }

// wanted is a name that is looked for.
type wanted struct {
	key
	steps []string // into a JSON object
}

func newWanted(name string) wanted { return wanted{keyOf(name), strings.Split(dotted(name), ".")} }

// valueOf returns the field's value if some application could take it for the wanted one.
func (w wanted) valueOf(f field) (Value, bool) {
	if w.isSpelledBy(f.path) {
		f.Exact = f.Exact && w.isExactly(f)
		return f.Value, true
	}
	if f.Place == InJSON {
		return Value{}, false
	}
	// name[0] is read as the value by some. In PHP, name[anything] replaces the value with an array.
	rest := w.loose
	for name := f.path[0].written; strings.Contains(name, "["); {
		var before string
		var follows bool
		before, name, _ = strings.Cut(name, "[")
		rest, follows = strings.CutPrefix(rest, Loose(before))
		if !follows {
			break
		}
		if rest == "" {
			f.Exact = false
			f.Opaque = strings.Trim(name, "[]0123456789") != ""
			return f.Value, true
		}
	}
	return Value{}, false
}

func (w wanted) isSpelledBy(path []key) bool {
	rest := w.loose
	for _, k := range path {
		var follows bool
		rest, follows = strings.CutPrefix(rest, k.loose)
		if !follows {
			return false
		}
	}
	return rest == ""
}

func (w wanted) isExactly(f field) bool {
	if f.Place == InJSON {
		return slices.EqualFunc(f.path, w.steps, func(k key, step string) bool { return k.written == step })
	}
	name := f.path[0].written
	return name == w.written || len(w.steps) > 1 && name == w.steps[0]+"["+strings.Join(w.steps[1:], "][")+"]"
}
