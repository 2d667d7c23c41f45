package counter

import (
	"slices"

	"github.com/iplock/iplock/internal/store"
)

// Window is the arithmetic of the algorithms, free of bans and places.
type Window struct {
	Count  int64
	At     int64        // fixed: when the window closes; bucket: when it was last refilled
	Credit int64        // bucket: the refill towards the next token, in 1/window of a token
	Marks  []store.Mark // sliding and distinct: the events, oldest first
	Form   store.Form
}

// Empty forgets every event.
func (w *Window) Empty() { *w = Window{Form: w.Form} }

// age drops what has left the window by now.
func (w *Window) age(op *store.Op, now int64) {
	if w.Count == 0 {
		return
	}
	length := op.Rule.Window
	switch {
	case w.Form.Slides():
		for len(w.Marks) > 0 && w.Marks[0].At+length <= now {
			w.Marks = w.Marks[1:]
		}
		w.Count = int64(len(w.Marks))
	case w.Form == store.Bucket:
		w.Count = min(w.Count, op.Capacity) // a reload may have shrunk the bucket
		w.Credit = min(w.Credit, length-1)
		units := w.Credit + max(0, min(now-w.At, w.Count*length/op.Limit+1))*op.Limit
		w.Count -= units / length
		w.Credit = units % length
		w.At = max(w.At, now)
	case now >= w.At:
		w.Count = 0
	default:
		w.At = min(w.At, now+length)
	}
	if w.Count <= 0 {
		w.Empty()
	}
}

func (w *Window) indexOf(value uint64) int {
	if !w.Form.Distinct() {
		return -1
	}
	for i := range w.Marks { // with slices.IndexFunc, excess would be too large to be inlined
		if w.Marks[i].Value == value {
			return i
		}
	}
	return -1
}

// excess is how much must leave the window before the event fits.
func (w *Window) excess(op *store.Op, value uint64) int64 {
	if w.indexOf(value) >= 0 {
		return 0
	}
	return w.Count + op.Cost - op.Capacity
}

func (w *Window) add(op *store.Op, at int64, value uint64) {
	if w.Count == 0 {
		if w.Form == store.Bucket {
			w.At = at
		} else if !w.Form.Slides() {
			w.At = at + op.Rule.Window
		}
	}
	if w.Form == store.Fixed || w.Form == store.Bucket {
		w.Count += op.Cost
		return
	}
	if len(w.Marks) > 0 {
		at = max(at, w.Marks[len(w.Marks)-1].At) // the log stays in order if the clock steps back
	}
	if i := w.indexOf(value); i >= 0 {
		w.Marks = slices.Delete(w.Marks, i, i+1)
	}
	for range op.Cost {
		w.Marks = append(w.Marks, store.Mark{At: at, Value: value})
	}
	w.Count = int64(len(w.Marks))
}

// refund takes the latest events back.
func (w *Window) refund(cost int64) {
	w.Count -= cost
	if w.Count <= 0 {
		w.Empty()
	} else if len(w.Marks) > 0 {
		w.Marks = w.Marks[:w.Count]
	}
}

// TakeBack removes the event that was counted at a time, if it is still there.
func (w *Window) TakeBack(at int64) {
	if w.Form != store.Fixed {
		i := slices.IndexFunc(w.Marks, func(m store.Mark) bool { return m.At == at })
		if i < 0 {
			return
		}
		w.Marks = slices.Delete(w.Marks, i, i+1)
	}
	w.Count--
	if w.Count <= 0 {
		w.Empty()
	}
}

// roomAt is when n of the counted events will have left the window.
func (w *Window) roomAt(op *store.Op, n, now int64) int64 {
	switch {
	case n <= 0:
		return now
	case n > w.Count: // the event is larger than the limit, and never fits
		return now + op.Rule.Window
	case w.Form.Slides():
		return w.Marks[n-1].At + op.Rule.Window
	case w.Form == store.Bucket:
		return w.At + (n*op.Rule.Window-w.Credit+op.Limit-1)/op.Limit
	}
	return w.At
}
