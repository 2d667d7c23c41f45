package attempt

const (
	// LongStreak is how many failures without a login people are told of. NIST SP 800-63B allows no more.
	LongStreak = 100
	// An account that has failed counts towards an attack on the site once in failingFor.
	failingFor = hour
)

// streak is an account's run of failures since its last login.
type streak struct {
	failures int64
	// failingSince is when a stranger's failure last counted towards an attack.
	failingSince int64
}

// prolongStreak is for a failure that was settled, so that someone is there to hear of a long one.
func (r *Record) prolongStreak(row *Row) {
	r.streak.failures++
	if r.streak.failures >= LongStreak {
		r.streak.failures = 0
		row.Flags |= EndsLongStreak
	}
	if row.HeldAs == Stranger && r.failingSince() == 0 {
		r.streak.failingSince = row.At
	}
}

// failingSince is zero unless strangers have lately failed, and nobody has logged in since.
func (r *Record) failingSince() int64 {
	if r.streak.failingSince+failingFor <= r.now {
		return 0
	}
	return r.streak.failingSince
}
