package attempt

import "slices"

// Member is a value in a set, and when it was last put in. Spelling is a network's or, in the cleared set, the kind of member.
type Member struct {
	Spelling, Value uint64
	At              int64
}

// set has its oldest member first.
type set []Member

// The sets of a record. The values are part of the stored format.
const (
	networks       = iota // from which the account has logged in
	wrongPasswords        // that it has had within a day
	ended                 // attempts that were settled without having begun here, so that they count once
	cleared               // what an operator has cleared while older state may still arrive
	failedOn              // accounts that the address has failed on
	loggedInTo            // accounts that it has logged in to
	sharedFailures        // the account of each failure while it was shared
	favours               // that the account has done within a day: the network of each credit, and zero for a slip
	vouched               // networks from which the owner has just proved who they are, and zero for any
	credits               // that the network's logins have left
	setCount
)

func (s set) index(spelling, value uint64) int {
	for i := range s {
		if s[i].Value == value && s[i].Spelling == spelling {
			return i
		}
	}
	return -1
}

func (s set) has(spelling, value uint64) bool { return s.index(spelling, value) >= 0 }

func (s *set) remove(spelling, value uint64) {
	if i := s.index(spelling, value); i >= 0 {
		*s = slices.Delete(*s, i, i+1)
	}
}

// put adds a member or renews it. Past the size, the oldest of its spelling give way.
func (s *set) put(m Member, size int) {
	if i := s.index(m.Spelling, m.Value); i >= 0 {
		m.At = max(m.At, (*s)[i].At)
		*s = slices.Delete(*s, i, i+1)
	}
	s.add(m, size)
}

// add is put for a set that may have a value many times.
func (s *set) add(m Member, size int) {
	place := len(*s)
	for place > 0 && (*s)[place-1].At > m.At {
		place--
	}
	*s = slices.Insert(*s, place, m)
	isAlike := func(other Member) bool { return other.Spelling == m.Spelling }
	for len(*s) > size && s.count(isAlike) > size {
		oldest := slices.IndexFunc(*s, isAlike)
		*s = slices.Delete(*s, oldest, oldest+1)
	}
}

func (s set) count(counts func(Member) bool) (n int) {
	for _, m := range s {
		if counts(m) {
			n++
		}
	}
	return n
}

// after returns the members that were put in later than a time.
func (s set) after(at int64) set {
	for len(s) > 0 && s[0].At <= at {
		s = s[1:]
	}
	return s
}
