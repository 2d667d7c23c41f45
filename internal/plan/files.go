package plan

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/iplock/iplock/internal/base/geo"
	"github.com/iplock/iplock/internal/base/lookup"
	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/policy"
)

// Files are those that a policy names, opened.
type Files struct {
	lists  map[string]*netlist.File // by path
	tables map[tableSource]*lookup.File
	geo    map[geo.Kind]*geo.File
	hosts  map[string]*netlist.Host // by name
}

// tableSource is all that decides what a table holds.
type tableSource struct {
	path    string
	columns lookup.Columns
}

func tableSourceOf(p policy.Policy, name string) tableSource {
	from := p.Attributes[name].From
	return tableSource{p.Attributes[name].Table, lookup.Columns{Key: from, Value: name, Normalize: normalizeOf(from, p.Attributes[from])}}
}

// reloadable is a table or a geo file.
type reloadable interface {
	Name() string
	Changed() bool
	Reload() error
	Problem() error
}

func (f Files) others() (all []reloadable) {
	for _, table := range f.tables {
		all = append(all, table)
	}
	for _, file := range f.geo {
		all = append(all, file)
	}
	return all
}

// tablesOf returns the ranges of some list files, and of the owners and countries among some entries.
func (f Files) tablesOf(entries, paths []string) (tables []*netlist.Table) {
	for _, path := range paths {
		tables = append(tables, &f.lists[path].Table)
	}
	for _, file := range f.geo {
		if table := file.TableOf(entries); table != nil {
			tables = append(tables, table)
		}
	}
	return tables
}

func (f Files) list(entries, paths []string) *netlist.List {
	return netlist.New(entries, f.tablesOf(entries, paths)...)
}

func (f Files) allowList(lists policy.Lists) *netlist.List {
	tables := f.tablesOf(lists.Allow, lists.AllowFiles)
	for _, host := range f.hosts {
		tables = append(tables, &host.Table)
	}
	return netlist.New(lists.Allow, tables...)
}

// Paths returns those of all the files that a policy names, and the URLs of its lists.
func Paths(p policy.Policy) []string {
	paths := append(listPaths(p), p.Geo.ASNFile, p.Geo.CountryFile)
	for _, attribute := range p.Attributes {
		paths = append(paths, attribute.Table)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func listPaths(p policy.Policy) []string {
	paths := slices.Concat(p.Lists.AllowFiles, p.Lists.DenyFiles, p.ClientIP.TrustedProxyFiles)
	for _, more := range p.NetworkFiles {
		paths = append(paths, more...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// networksOf returns the entries of each network. An owner or country that a rule names by itself is a network of one entry.
func networksOf(p policy.Policy) map[string][]string {
	networks := map[string][]string{}
	for _, scene := range p.Scenes {
		names := slices.Clone(scene.AllowOnly)
		for _, rule := range scene.Rules {
			names = slices.AppendSeq(append(names, rule.Exempt...), maps.Keys(rule.LimitFor))
		}
		for _, name := range names {
			networks[name] = []string{name}
		}
	}
	delete(networks, policy.Shared)
	for name := range p.NetworkFiles {
		networks[name] = nil
	}
	maps.Copy(networks, p.Networks)
	return networks
}

func selectionsOf(p policy.Policy, kind geo.Kind) (selections []geo.Selection) {
	for _, entries := range slices.AppendSeq([][]string{p.Lists.Allow, p.Lists.Deny}, maps.Values(networksOf(p))) {
		if selection := kind.Select(entries); selection != nil {
			selections = append(selections, selection)
		}
	}
	slices.SortFunc(selections, slices.Compare)
	return slices.CompactFunc(selections, slices.Equal)
}

// openFiles reads only the files that are not in use yet, and changes none that is.
func (l *Loader) openFiles(p policy.Policy) (files Files, err error) {
	if files.lists, err = l.openLists(p); err != nil {
		return Files{}, fmt.Errorf("list file: %w", err)
	}
	if files.tables, err = l.openTables(p); err != nil {
		return Files{}, fmt.Errorf("table: %w", err)
	}
	files.hosts = l.openHosts(p)
	files.geo, err = l.openGeo(p)
	return files, err
}

// openHosts does not fail: a name server that is down must not keep the guard from starting.
func (l *Loader) openHosts(p policy.Policy) map[string]*netlist.Host {
	hosts := map[string]*netlist.Host{}
	var lookups sync.WaitGroup
	for _, name := range p.Lists.AllowedHosts() {
		hosts[name] = l.inUse().hosts[name]
		if hosts[name] == nil {
			host := netlist.NewHost(name, net.DefaultResolver.LookupNetIP)
			hosts[name] = host
			lookups.Go(func() { host.Refresh(context.Background()) })
		}
	}
	lookups.Wait()
	return hosts
}

func (l *Loader) openLists(p policy.Policy) (map[string]*netlist.File, error) {
	lists := map[string]*netlist.File{}
	for _, path := range listPaths(p) {
		lists[path] = l.inUse().lists[path]
		if lists[path] == nil {
			file, report, err := netlist.Open(path, l.Downloads)
			if err != nil {
				return nil, err
			}
			lists[path] = file
			l.logList(file.Name(), report)
		}
		if err := lists[path].Fits(useOf(p, path)); err != nil {
			return nil, err
		}
	}
	return lists, nil
}

func useOf(p policy.Policy, path string) netlist.Purpose {
	switch {
	case slices.Contains(p.ClientIP.TrustedProxyFiles, path):
		return netlist.Trusting
	case slices.Contains(p.Lists.DenyFiles, path):
		return netlist.Denying
	case slices.Contains(p.Lists.AllowFiles, path):
		return netlist.Allowing
	}
	return netlist.Unstated
}

func (l *Loader) openTables(p policy.Policy) (map[tableSource]*lookup.File, error) {
	tables := map[tableSource]*lookup.File{}
	for name, attribute := range p.Attributes {
		if attribute.Table == "" {
			continue
		}
		source := tableSourceOf(p, name)
		tables[source] = l.inUse().tables[source]
		if tables[source] != nil {
			continue
		}
		table, err := lookup.Open(source.path, source.columns)
		if err != nil {
			return nil, err
		}
		tables[source] = table
		l.logFile(table)
	}
	return tables, nil
}

func (l *Loader) openGeo(p policy.Policy) (map[geo.Kind]*geo.File, error) {
	files := map[geo.Kind]*geo.File{}
	for kind, path := range map[geo.Kind]string{geo.ASN: p.Geo.ASNFile, geo.Country: p.Geo.CountryFile} {
		if path == "" {
			continue
		}
		selections := selectionsOf(p, kind)
		files[kind] = l.inUse().geo[kind]
		if files[kind].Serves(path, selections) {
			continue
		}
		file, err := geo.Open(path, kind, selections)
		if err != nil {
			return nil, fmt.Errorf("geo.%s_file: %w", kind, err)
		}
		files[kind] = file
	}
	return files, nil
}
