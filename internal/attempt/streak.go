package attempt

const (
	// LongStreak is how many failures without a login raise an event. NIST SP 800-63B allows no more.
	LongStreak = 100
	// An account that strangers fail on counts towards an attack on the site once in failingFor.
	failingFor = hour
)

// streak is an account's run of failures since its last login.
type streak struct {
	failures int64
	// failingSince is when it last counted towards an attack.
	failingSince int64
}

// StreakNews is what a settled attempt has done to its account's streak.
type StreakNews struct {
	// StartsFailing means that the account now counts towards an attack.
	StartsFailing bool
	// FailedAt is when the account began to count towards an attack, if a login has now ended that.
	FailedAt int64
	// IsLong means that it has had [LongStreak] failures.
	IsLong bool
}

func (r *Record) isFailing() bool { return r.now < r.streak.failingSince+failingFor }

func (r *Record) prolongStreak(row *Row) {
	r.streak.failures++
	if r.streak.failures >= LongStreak {
		r.streak.failures = 0
		r.Streak.IsLong = true
	}
	if row.HeldAs == Stranger && !r.isFailing() {
		r.streak.failingSince = r.now
		r.Streak.StartsFailing = true
	}
}

func (r *Record) endStreak() {
	if r.isFailing() {
		r.Streak.FailedAt = r.streak.failingSince
	}
	r.streak = streak{}
}
