package memory

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// window is the arithmetic of the algorithms, free of bans and reservations.
type window struct {
	count    int64
	at       int64  // fixed: when the window closes; bucket: when it was last refilled
	credit   int64  // bucket: the refill towards the next token, in 1/window of a token
	spelling uint64 // what all counted failures were typed as; 0 if they differ
	marks    []mark // sliding and distinct: the events, oldest first
	form     store.Form
}

type mark struct {
	at    int64
	value uint64
}

func (w *window) empty() { *w = window{form: w.form} }

// age drops what has left the window by now.
func (w *window) age(op *store.Op, now int64) {
	if w.count == 0 {
		return
	}
	length := op.Rule.Window
	switch {
	case w.form.Slides():
		for len(w.marks) > 0 && w.marks[0].at+length <= now {
			w.marks = w.marks[1:]
		}
		w.count = int64(len(w.marks))
	case w.form == store.Bucket:
		w.count, w.credit = min(w.count, op.Capacity), min(w.credit, length-1) // a reload may have shrunk the bucket
		units := w.credit + max(0, min(now-w.at, w.count*length/op.Limit+1))*op.Limit
		w.count, w.credit, w.at = w.count-units/length, units%length, max(w.at, now)
	case now >= w.at:
		w.count = 0
	default:
		w.at = min(w.at, now+length)
	}
	if w.count <= 0 {
		w.empty()
	}
}

func (w *window) indexOf(value uint64) int {
	if !w.form.Distinct() {
		return -1
	}
	for i := range w.marks { // with slices.IndexFunc, excess would be too large to be inlined
		if w.marks[i].value == value {
			return i
		}
	}
	return -1
}

// excess is how much must leave the window before the event fits.
func (w *window) excess(op *store.Op, value uint64) int64 {
	if w.indexOf(value) >= 0 {
		return 0
	}
	return w.count + op.Cost - op.Capacity
}

func (w *window) add(op *store.Op, at int64, value, spelling uint64) {
	if w.count == 0 {
		w.spelling = spelling
		if w.form == store.Bucket {
			w.at = at
		} else if !w.form.Slides() {
			w.at = at + op.Rule.Window
		}
	} else if w.spelling != spelling {
		w.spelling = 0
	}
	if w.form == store.Fixed || w.form == store.Bucket {
		w.count += op.Cost
		return
	}
	if len(w.marks) > 0 {
		at = max(at, w.marks[len(w.marks)-1].at) // the log stays in order if the clock steps back
	}
	if i := w.indexOf(value); i >= 0 {
		w.marks = slices.Delete(w.marks, i, i+1)
	}
	for range op.Cost {
		w.marks = append(w.marks, mark{at: at, value: value})
	}
	w.count = int64(len(w.marks))
}

// refund takes the latest events back.
func (w *window) refund(cost int64) {
	w.count -= cost
	if w.count <= 0 {
		w.empty()
	} else if len(w.marks) > 0 {
		w.marks = w.marks[:w.count]
	}
}

// drop removes the mark at an index, if there is one.
func (w *window) drop(i int) {
	if i < 0 || i >= len(w.marks) {
		return
	}
	w.marks = slices.Delete(w.marks, i, i+1)
	w.count = int64(len(w.marks))
	if w.count == 0 {
		w.empty()
	}
}

// roomAt is when n of the counted events will have left the window.
func (w *window) roomAt(op *store.Op, n, now int64) int64 {
	switch {
	case n <= 0:
		return now
	case n > w.count: // the event is larger than the limit, and never fits
		return now + op.Rule.Window
	case w.form.Slides():
		return w.marks[n-1].at + op.Rule.Window
	case w.form == store.Bucket:
		return w.at + (n*op.Rule.Window-w.credit+op.Limit-1)/op.Limit
	}
	return w.at
}
