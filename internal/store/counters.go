package store

import "iter"

// MaxPlaces is how many places one key holds.
const MaxPlaces = 1000

// JustFreedFor is five minutes: a login that soon after a ban suggests that it hit the owner.
const JustFreedFor = 300_000

// Counters holds, under one key for each rule and subject, a count, the places
// of the work in flight, a ban and its level. Every time here is in milliseconds.
type Counters interface {
	// Apply runs the ops in order, each atomically, and fills in their results
	// within the store's timeout. After an op that [Op.Stops], those that would
	// admit something only read. Apply keeps no reference to ops.
	Apply(ops []Op)
}

// Form is how a key counts. The values are part of the stored format.
type Form uint8

// The forms.
const (
	Fixed Form = iota + 1
	Sliding
	Bucket
	FixedDistinct
	SlidingDistinct
)

// Distinct reports whether the form counts different values instead of events.
func (f Form) Distinct() bool { return f == FixedDistinct || f == SlidingDistinct }

// Slides reports whether events leave the window one by one.
func (f Form) Slides() bool { return f == Sliding || f == SlidingDistinct }

// Rule is what a store needs to know of a policy's rule.
type Rule struct {
	Form    Form
	Window  int64
	Ban     []int64 // the ladder; its last step repeats
	Forget  int64   // how long after a ban its level is kept
	Timeout int64   // how long a place is held

	Rolling  bool // a try during a ban restarts it
	Shadow   bool // its bans are void once the rule is enforced
	Advisory bool // its refusal does not stop later ops
	Holds    bool // what is in flight takes up room

	Refundable    bool // a refused request gets its cost back
	Durable       bool // a store on disk keeps its counts through a restart
	LocksAccount  bool // a store that must evict bans takes those of other rules first
	Valuable      bool // a store that must evict takes other rules' barely used counters first
	LocalFallback bool // while a shared store is down, each node counts for itself
}

// Mark is one event of a sliding or distinct count. Its JSON is a stored format.
type Mark struct {
	Value uint64 `json:"value"`
	At    int64  `json:"at"` // Unix milliseconds
}

// Verb is what an op does to its key.
type Verb uint8

// The verbs. The script has the same numbers.
const (
	Read      Verb = iota // report only
	CheckOnly             // admit without counting; restarts a rolling ban
	Hit                   // admit and count a request; the one past the limit starts the ban
	Reserve               // admit work if the places leave room, and hold one for it
	Record                // count what has already happened; the one at the limit starts the ban
	Cancel                // give the place back
	Clear                 // forget the count, the ban and the level, but not the places
	Inspect               // Read for an operator: it changes nothing, whatever the limit
	Refund                // take back what a Hit has just counted; not for distinct values
	Renew                 // give the place a new deadline, or take it again if it is gone
	Lift                  // end the ban, but keep its level
)

// Admits reports whether the verb asks to let something in.
func (v Verb) Admits() bool { return v == CheckOnly || v == Hit || v == Reserve }

// Op is one operation on one key, and its result. A store changes nothing but the result.
type Op struct {
	Rule *Rule
	Key  []byte
	Verb Verb

	Limit    int64 // events a window, for this subject
	Capacity int64 // the most the count may reach: the limit, or a bucket's burst
	Cost     int64

	Place uint64 // the id of the work that holds one
	Value uint64 // a hash of the distinct value

	Result
}

// Stops reports whether the op ran and found no room, so that later ops must not count.
func (op *Op) Stops() bool {
	return op.Err == nil && op.Status != OK && op.Verb.Admits() && !op.Rule.Advisory
}

// VerbIf returns the op's verb, or Read if it may only read.
func (op *Op) VerbIf(onlyRead bool) Verb {
	if onlyRead {
		return Read
	}
	return op.Verb
}

// Chain yields each op's index, and whether it may only read because an earlier one has stopped the chain.
// The caller gives each op its result before it takes the next.
func Chain(ops []Op) iter.Seq2[int, bool] {
	return func(yield func(int, bool) bool) {
		stopped := false
		for i := range ops {
			if !yield(i, stopped && ops[i].Verb.Admits()) {
				return
			}
			stopped = stopped || ops[i].Stops()
		}
	}
}

// Status says whether an event is admitted: the op's own if its verb admits, otherwise the next one.
type Status uint8

// The statuses. The script has the same numbers.
const (
	OK      Status = iota
	Busy           // only what is in flight is in the way
	Limited        // the window has no room
	Banned
)

// Result is the state of a key after an op.
type Result struct {
	Status   Status
	Credit   int32 // of an inspected network: the failures that its logins have paid for
	Count    int64
	InFlight int64
	Level    int64
	Wait     int64 // until another such event would be admitted
	Reset    int64 // until the whole limit is available again

	OnlyRead   bool // an earlier op had stopped the chain, so this one counted nothing
	BanStarted bool // this op started a ban
	ShadowBan  bool // the ban was started in shadow mode
	Found      bool // a Cancel or Renew found its place
	JustFreed  bool // a ban ended within the last [JustFreedFor]
	Repaired   bool // the key had no TTL or a wrong content

	// These five are set by the failover package, never by a store itself.
	Degraded bool // the shared store was unavailable
	Local    bool // the result is the local fallback's
	InDoubt  bool // the shared store gave no result, but may have run the op
	Shed     bool // the node is overloaded: the status is Busy, and says nothing of the key
	Repeated bool // the result is remembered from a refusal just before, and the op was not run

	Err error
}
