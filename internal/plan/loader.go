package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/netip"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/iplock/iplock/internal/base/lookup"
	"github.com/iplock/iplock/internal/base/netlist"
	"github.com/iplock/iplock/internal/events"
	"github.com/iplock/iplock/policy"
)

var privateRanges = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"), netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"), netip.MustParsePrefix("fc00::/7"),
}

// Loader holds the plan in force and its files. It is safe for concurrent use.
type Loader struct {
	log   *slog.Logger
	stats *events.Stats
	// Downloads is the folder for the copies of lists that have a URL. It is set before the first Load.
	Downloads string

	current atomic.Pointer[Plan]
	loading sync.Mutex
	// compiling is apart from loading, so that SetCallSites does not wait for a download.
	compiling sync.Mutex
	callSites map[string]policy.Scene
}

// NewLoader returns a loader that has no plan until [Loader.Load] has succeeded.
func NewLoader(log *slog.Logger, stats *events.Stats) *Loader { return &Loader{log: log, stats: stats} }

// Current returns the plan in force.
func (l *Loader) Current() *Plan { return l.current.Load() }

// Load puts a policy in force. After an error the old one stays.
func (l *Loader) Load(source policy.Policy) error {
	if err := source.Validate(); err != nil {
		return err
	}
	source = Clone(source)
	l.loading.Lock()
	defer l.loading.Unlock()
	defer giveMemoryBack(time.Now())
	files, err := l.openFiles(source)
	if err != nil {
		return err
	}
	for path, file := range files.lists {
		file.UseFor(useOf(source, path))
	}
	l.compiling.Lock()
	l.compile(source, files)
	l.compiling.Unlock()
	l.warnOfPrivateRanges()
	l.warnOfUnmatched()
	return nil
}

// SetCallSites adds valid scenes that calls have defined to this plan and later ones, where the policy has none of their name.
func (l *Loader) SetCallSites(scenes map[string]policy.Scene) {
	l.compiling.Lock()
	defer l.compiling.Unlock()
	l.callSites = scenes
	l.compile(l.Current().Source, l.inUse())
}

func (l *Loader) compile(source policy.Policy, files Files) {
	joined := source
	joined.Scenes = map[string]policy.Scene{}
	maps.Copy(joined.Scenes, l.callSites)
	maps.Copy(joined.Scenes, source.Scenes)
	p := Compile(joined, files, l.stats)
	p.Source = source
	l.current.Store(p)
}

// Check returns the error that Load would.
func (l *Loader) Check(source policy.Policy) error {
	if err := source.Validate(); err != nil {
		return err
	}
	l.loading.Lock()
	defer l.loading.Unlock()
	_, err := l.openFiles(source)
	return err
}

// Clone returns a policy that shares nothing with p.
func Clone(p policy.Policy) (copied policy.Policy) {
	text, _ := json.Marshal(p) // a policy is plain data, which always encodes
	_ = json.Unmarshal(text, &copied)
	return copied
}

// ReloadFiles reads the files that have changed. One that cannot be used keeps its old entries.
func (l *Loader) ReloadFiles() {
	defer giveMemoryBack(time.Now())
	for _, file := range l.inUse().others() {
		if !file.Changed() {
			continue
		}
		if err := file.Reload(); err != nil {
			l.stats.ListErrors.Add(1)
			l.log.Error("the file cannot be used; what it held before stays in force", "error", err)
		} else {
			l.logFile(file)
			l.warnOfUnmatched()
		}
	}
	for _, file := range l.inUse().lists {
		if file.Changed() {
			report, err := file.Load()
			l.noteReload(file, report, err)
		}
	}
}

// RefreshRemote looks up the host names and fetches the lists that are due. One that cannot be used keeps its old entries.
func (l *Loader) RefreshRemote(ctx context.Context) {
	for _, host := range l.inUse().hosts {
		host.Refresh(ctx)
	}
	defer giveMemoryBack(time.Now())
	interval := cmp.Or(l.Current().Source.ListRefresh, policy.DefaultListRefresh)
	for _, file := range l.inUse().lists {
		if !file.IsDue(interval) {
			continue
		}
		report, err := file.Fetch(ctx)
		if ctx.Err() == nil && !errors.Is(err, netlist.ErrUnchanged) {
			l.noteReload(file, report, err)
		}
	}
}

// Files that take longRead to read are large.
const longRead = 250 * time.Millisecond

// giveMemoryBack frees what large files held before they were read again. Go would keep it for minutes, and pace its collector by it.
func giveMemoryBack(readingSince time.Time) {
	if time.Since(readingSince) > longRead {
		debug.FreeOSMemory()
	}
}

// Problems says why some files are out of date, by their names.
func (l *Loader) Problems() map[string]string {
	problems := map[string]string{}
	for _, file := range l.inUse().others() {
		if err := file.Problem(); err != nil {
			problems[file.Name()] = "A file keeps its old content: " + err.Error()
		}
	}
	for _, file := range l.inUse().lists {
		if err := file.Problem(); err != nil {
			problems[file.Name()] = "A list keeps its old entries: " + err.Error()
		}
	}
	for name, host := range l.inUse().hosts {
		if err := host.Problem(); err != nil {
			problems[name] = "A host on the allow list cannot be looked up: " + err.Error()
		}
	}
	return problems
}

// inUse takes no lock, since a Load may be waiting for a download.
func (l *Loader) inUse() Files {
	if current := l.Current(); current != nil {
		return current.files
	}
	return Files{}
}

func (l *Loader) noteReload(file *netlist.File, report netlist.Report, err error) {
	if err != nil {
		l.stats.ListErrors.Add(1)
		l.log.Error("the list file cannot be used; its old entries stay in force", "error", err)
		return
	}
	l.logList(file.Name(), report)
	l.warnOfPrivateRanges()
}

func (l *Loader) logList(path string, report netlist.Report) {
	for _, problem := range report.Problems {
		l.log.Warn("a line of a list file was skipped", "file", path, "problem", problem)
	}
	l.log.Info("list file loaded", "file", path, "entries", report.Entries, "bad_lines", report.BadLines)
}

func (l *Loader) logFile(file reloadable) {
	if table, isTable := file.(*lookup.File); isTable {
		l.log.Info("table loaded", "file", table.Name(), "rows", len(*table.Get()))
		return
	}
	l.log.Info("file loaded", "file", file.Name())
}

func (l *Loader) warnOfUnmatched() {
	for _, problem := range l.Current().unmatched() {
		l.log.Warn("a name in the policy fits nobody", "problem", problem)
	}
}

func (l *Loader) warnOfPrivateRanges() {
	if i := slices.IndexFunc(privateRanges, l.Current().Deny.Overlaps); i >= 0 {
		l.log.Warn("the deny list holds private addresses: clients there are refused, and so is a proxy that is not in client_ip.trusted_proxies",
			"range", privateRanges[i].String())
	}
}
