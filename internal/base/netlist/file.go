package netlist

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gaissmai/bart"

	"github.com/iplock/iplock/internal/base/filewatch"
)

// File is a list file, or a list at a URL, that can be read again while it is in use.
type File struct {
	// source is as the policy has it. With a service, only its ranges are read.
	source, service string
	path            string
	// Either watch or remote is set.
	watch  *filewatch.File
	remote *remote

	Table
	problem atomic.Pointer[error]
	// stated is what the entries in force say of themselves, and use what the policy does with them.
	stated, use atomic.Int32
	// hasTenants means that anyone can rent some of the entries.
	hasTenants atomic.Bool
}

// Open reads a list file. For a URL it reads the copy in the folder of downloads, and fetches one if there is none.
// Either may end in [ServiceSuffix] and a name.
func Open(source, downloads string) (*File, Report, error) {
	pathOrURL, service, _ := strings.Cut(source, ServiceSuffix)
	f := &File{source: source, service: service}
	if IsURL(pathOrURL) {
		report, err := f.openURL(pathOrURL, downloads)
		return f, report, err
	}
	f.path = pathOrURL
	f.watch = filewatch.New(pathOrURL)
	report, err := f.Load()
	return f, report, err
}

// Name is the path, or the URL without what may be a secret.
func (f *File) Name() string {
	if f.remote != nil {
		return f.remote.name
	}
	return f.path
}

// Fits returns an error if the list says the opposite of a use.
func (f *File) Fits(use Purpose) error {
	if err := f.check(Purpose(f.stated.Load()), f.hasTenants.Load(), use); err != nil {
		return fmt.Errorf("%s: %w", f.Name(), err)
	}
	return nil
}

func (f *File) check(stated Purpose, hasTenants bool, use Purpose) error {
	if hasTenants && use == Trusting {
		return &WholeCloudError{Source: f.source}
	}
	return stated.Fits(use)
}

// UseFor makes [File.Load] refuse a later version that says the opposite.
func (f *File) UseFor(use Purpose) { f.use.Store(int32(use)) }

// Changed reports whether the file should be loaded again. It is for one goroutine.
func (f *File) Changed() bool { return f.watch != nil && f.watch.Changed() }

// Problem returns why the last try to read the list failed, or nil.
func (f *File) Problem() error {
	if problem := f.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

// Load reads the file. After an error the old entries stay.
func (f *File) Load() (report Report, err error) {
	defer func() { f.problem.Store(&err) }()
	file, err := os.Open(f.path)
	if err != nil {
		return Report{}, err
	}
	defer file.Close()
	return f.read(file)
}

func (f *File) read(text io.Reader) (Report, error) {
	table := new(bart.Lite)
	hasTenants := false
	report, err := Parse(text, func(prefix netip.Prefix, note string) error {
		service, isNamed := strings.CutPrefix(note, serviceNote)
		if f.service == "" || isNamed && strings.EqualFold(service, f.service) {
			table.Insert(prefix)
			hasTenants = hasTenants || isNamed && slices.Contains(rentedServices, service)
		}
		return nil
	})
	if err == nil && f.service != "" {
		report.Entries = table.Size()
	}
	if err == nil && f.service != "" && report.Entries == 0 {
		err = fmt.Errorf("no range in it has the service %.60q", f.service)
	}
	if err == nil {
		err = f.check(report.Purpose, hasTenants, Purpose(f.use.Load()))
	}
	if err == nil && report.Entries == 0 && (f.ranges.Load() != nil || f.remote != nil) {
		err = errors.New("the file is empty") // more likely a failed download than a wish
	}
	if err == nil && f.remote != nil && holdsMostOfTheInternet(table) {
		err = errors.New("the list holds most of the internet")
	}
	if err != nil {
		return report, fmt.Errorf("%s: %w", f.Name(), err)
	}
	f.Replace(table)
	f.stated.Store(int32(report.Purpose))
	f.hasTenants.Store(hasTenants)
	return report, nil
}

// registries are the blocks from which nearly all of IPv6 is handed out. A list of bogons holds most of the rest.
var registries = []netip.Prefix{
	netip.MustParsePrefix("2400::/12"), netip.MustParsePrefix("2600::/12"), netip.MustParsePrefix("2800::/12"),
	netip.MustParsePrefix("2a00::/12"), netip.MustParsePrefix("2c00::/12"),
}

func holdsMostOfTheInternet(table *bart.Lite) bool {
	var held uint64
	var outer netip.Prefix
	for prefix := range table.AllSorted4() {
		if !outer.Contains(prefix.Addr()) {
			outer = prefix
			held += 1 << (32 - prefix.Bits())
		}
	}
	wholeRegistries := 0
	for _, registry := range registries {
		if table.LookupPrefix(registry) {
			wholeRegistries++
		}
	}
	return held >= 1<<31 || 2*wholeRegistries > len(registries)
}
