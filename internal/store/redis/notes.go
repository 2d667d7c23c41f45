package redis

import (
	"context"
	"slices"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

// boxBatch is how many boxes are read, or notes written, in one round trip.
const boxBatch = 100

// PutNotes implements [store.Notes]. A box is an index, as that of the bans is.
func (s *Store) PutNotes(ctx context.Context, notes []store.Note) error {
	var calls []scriptCall
	for _, note := range notes {
		calls = append(calls, scriptCall{s.prefix + note.Box, []string{text(store.BoxSize), note.Text, text(note.Life.Milliseconds())}})
	}
	for some := range slices.Chunk(calls, boxBatch) {
		if err := s.runAll(ctx, s.index, some); err != nil {
			return err
		}
	}
	return nil
}

// Notes implements [store.Notes].
func (s *Store) Notes(ctx context.Context, boxes ...string) (notes []store.Note, err error) {
	for some := range slices.Chunk(boxes, boxBatch) {
		_, err := control(ctx, s, func(ctx context.Context, client rueidis.Client) (struct{}, error) {
			var commands rueidis.Commands
			for _, box := range some {
				commands = append(commands, client.B().Zrange().Key(s.prefix+box).Min("0").Max("-1").Build())
			}
			for i, reply := range client.DoMulti(ctx, commands...) {
				texts, err := reply.AsStrSlice()
				if err != nil {
					return struct{}{}, err
				}
				for _, text := range texts {
					notes = append(notes, store.Note{Box: some[i], Text: text})
				}
			}
			return struct{}{}, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return notes, nil
}
