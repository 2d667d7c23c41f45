package geo

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/gaissmai/bart"
	"github.com/oschwald/maxminddb-golang/v2"
)

// maxNetworks is several times what a file of cities has. A damaged tree can have no end.
const maxNetworks = 30_000_000

// database is one version of a file. It is in memory and not mapped, so that overwriting the file harms nothing.
type database struct {
	reader  *maxminddb.Reader
	records map[uintptr]Record // by offset
	values  map[string]bool
}

// parse walks the whole file, which also shows any damage. Only then does it replace the tables.
func (f *File) parse(data []byte) (*database, error) {
	reader, err := maxminddb.OpenBytes(data)
	if err != nil {
		return nil, fmt.Errorf("it is not an unpacked .mmdb file: %w", err)
	}
	ranges := make([]bart.Lite, len(f.selections))
	wantedBy := map[string][]*bart.Lite{}
	for i, selection := range f.selections {
		for _, value := range selection {
			wantedBy[value] = append(wantedBy[value], &ranges[i])
		}
	}
	db := &database{reader: reader, records: map[uintptr]Record{}, values: map[string]bool{}}
	networks, hasKind := 0, false
	for network := range reader.Networks() {
		record, err := db.recordOf(network, f.Kind)
		if err != nil {
			return nil, fmt.Errorf("it is damaged: %w", err)
		}
		networks++
		if networks > maxNetworks {
			return nil, fmt.Errorf("it has over %d networks", maxNetworks)
		}
		hasKind = hasKind || record.Value != ""
		for _, table := range wantedBy[record.Value] {
			table.Insert(network.Prefix())
		}
	}
	if !hasKind {
		return nil, fmt.Errorf("it gives the %s of no address: its type is %.60q", f.Kind, reader.Metadata.DatabaseType)
	}
	for i := range ranges {
		f.tables[i].Replace(&ranges[i])
	}
	return db, nil
}

func (db *database) recordOf(network maxminddb.Result, kind Kind) (Record, error) {
	if err := network.Err(); err != nil {
		return Record{}, err
	}
	if record, known := db.records[network.Offset()]; known {
		return record, nil
	}
	fields := fieldReader{network: network}
	var record Record
	if kind == Country {
		record.Value = kind.Spell(cmp.Or(field[string](&fields, "country_code"), field[string](&fields, "country", "iso_code")))
	} else if number := field[uint32](&fields, "autonomous_system_number"); number != 0 {
		record.Value = kind.Spell(strconv.FormatUint(uint64(number), 10))
		record.Owner = field[string](&fields, "autonomous_system_organization")
	} else {
		record.Value = kind.Spell(field[string](&fields, "asn"))
		record.Owner = field[string](&fields, "as_name")
	}
	db.records[network.Offset()] = record
	db.values[record.Value] = true
	return record, fields.damage
}

// fieldReader reads the fields of one record, which each publisher names in its own way.
type fieldReader struct {
	network maxminddb.Result
	damage  error
}

// field is zero if the record lacks it, or has something else there.
func field[T string | uint32](r *fieldReader, path ...any) (value T) {
	err := r.network.DecodePath(&value, path...)
	if _, isDamage := errors.AsType[maxminddb.InvalidDatabaseError](err); isDamage {
		r.damage = err
	}
	return value
}
