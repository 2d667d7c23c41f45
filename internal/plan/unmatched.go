package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/iplock/iplock/internal/base/geo"
)

// unmatched lists the limit_by values, owners and countries that the policy names and its files lack. Most are typing errors.
func (p *Plan) unmatched() (found []string) {
	for _, scene := range p.Scenes {
		for _, rule := range scene.Rules {
			for _, by := range rule.LimitBy {
				found = append(found, by.unmatched()...)
			}
		}
	}
	for kind, file := range p.files.geo {
		found = append(found, unmatchedPlaces(file, slices.Concat(selectionsOf(p.Source, kind)...))...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (v *ValueLimits) unmatched() (found []string) {
	field := &v.Field
	if field.Geo != nil {
		return unmatchedPlaces(field.Geo, slices.Collect(maps.Keys(v.Limits)))
	}
	if field.Lookup == nil {
		return nil
	}
	unseen := maps.Clone(v.Limits)
	var normalized []byte
	for _, value := range *field.Lookup.Get() {
		normalized = field.AppendNormalized(normalized[:0], value)
		delete(unseen, string(normalized))
		if len(unseen) == 0 {
			break
		}
	}
	for value := range unseen {
		found = append(found, fmt.Sprintf("no row of %s has the %s %s", field.Lookup.Name(), field.Name, value))
	}
	return found
}

func unmatchedPlaces(file *geo.File, values []string) (found []string) {
	for _, value := range values {
		if file.Has(value) {
			continue
		}
		problem := fmt.Sprintf("no address in %s has the %s %s", file.Name(), file.Kind, value)
		if value == "UK" {
			problem += ": write GB"
		}
		found = append(found, problem)
	}
	return found
}
