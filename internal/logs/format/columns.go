package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// maxDepth levels of a JSON object are columns.
const maxDepth = 4

// Row returns the cell under a column's name, as [ColumnName] spells it.
type Row func(name string) (cell string, exists bool)

// ColumnName makes one name of "IP address", "ip_address" and "ipAddress", and of "client.ip" and "clientIp".
func ColumnName(written string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, written)
}

// row takes a JSON object for a row too. It returns nil for any other text.
func (in *Input) row() Row {
	if in.Row == nil && isObject(in.Text) {
		cells := map[string]string{}
		flatten(gjson.Parse(in.Text), "", maxDepth, cells)
		in.Row = func(name string) (string, bool) {
			cell, exists := cells[name]
			return cell, exists
		}
	}
	return in.Row
}

func flatten(object gjson.Result, prefix string, depth int, cells map[string]string) {
	for key, value := range object.ForEach {
		name := prefix + ColumnName(key.Str)
		isCell := !value.IsObject() || name == Attrs.String()
		if _, taken := cells[name]; isCell && !taken {
			cells[name] = textOf(value)
		}
		if value.IsObject() && depth > 1 {
			flatten(value, name, depth-1, cells)
		}
	}
}

// Set is the formats that a log may be in, in the order in which they are tried.
type Set []*Format

// Lacks returns the fewest essential fields that some rule with columns misses in a header, or in a JSON object.
// It reports false if the input resembles nothing that those rules read.
func (s Set) Lacks(in *Input) (fewest []Field, resembles bool) {
	row := in.row()
	for _, f := range s {
		for _, rule := range f.Rules {
			if row == nil || rule.Columns == nil {
				continue
			}
			lacks := rule.missing(&rule.columns, row, false)
			const mostLacked = 1
			if len(lacks) <= mostLacked && (!resembles || len(lacks) <= len(fewest)) {
				fewest = lacks
				resembles = true
			}
		}
	}
	return fewest, resembles
}

// WithColumns returns the formats that have columns, with some fields in other ones. A mapping is "field=column".
func (s Set) WithColumns(mappings []string) (changed Set, err error) {
	var columns [fieldCount]Names
	for _, mapping := range mappings {
		name, column, _ := strings.Cut(mapping, "=")
		field, err := fieldNamed(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		if ColumnName(column) == "" {
			return nil, fmt.Errorf("%.60q is not such as ip=client.address", mapping)
		}
		columns[field] = append(columns[field], ColumnName(column))
	}
	for _, f := range s {
		copied := *f
		copied.Rules = nil
		for _, rule := range f.Rules {
			if rule.Columns != nil {
				copied.Rules = append(copied.Rules, rule.withColumns(&columns))
			}
		}
		if len(copied.Rules) > 0 {
			changed = append(changed, &copied)
		}
	}
	return changed, nil
}

func (r *Rule) withColumns(columns *[fieldCount]Names) *Rule {
	copied := *r
	for _, group := range essentials { // a column that was named must be there, so nothing may stand in for it
		if len(columns[group[0]]) > 0 && group[0] != Time && group[0] != IP {
			for _, field := range group {
				copied.columns[field] = nil
			}
		}
	}
	for field, names := range columns {
		if len(names) > 0 {
			copied.columns[field] = slices.Clone(names)
		}
	}
	return &copied
}
