package redis

import (
	"context"
	"time"

	"github.com/redis/rueidis"

	"github.com/iplock/iplock/internal/store"
)

// banStreamLife is how long the record of bans outlives the last one. That of operators is permanent.
const banStreamLife = 400 * 24 * time.Hour

const lineField = "json"

func (s *Store) streamKey(stream store.Stream) string { return s.prefix + "_audit:" + string(stream) }

// Append implements [store.Journal].
func (s *Store) Append(ctx context.Context, stream store.Stream, lines ...string) error {
	key := s.streamKey(stream)
	if stream == store.OperatorStream {
		var calls []scriptCall
		for _, line := range lines {
			calls = append(calls, scriptCall{key, []string{"XADD", "MAXLEN", "~", text(store.JournalLength), "*", lineField, line}})
		}
		return s.runAll(ctx, s.force, calls)
	}
	return s.doAll(ctx, func(b rueidis.Builder) (commands rueidis.Commands) {
		for _, line := range lines {
			commands = append(commands, b.Xadd().Key(key).Maxlen().Almost().Threshold(text(store.JournalLength)).
				Id("*").FieldValue().FieldValue(lineField, line).Build())
		}
		return append(commands, b.Pexpire().Key(key).Milliseconds(banStreamLife.Milliseconds()).Build())
	})
}

// Remove implements [store.Journal].
func (s *Store) Remove(ctx context.Context, stream store.Stream, ids ...store.LineID) error {
	return s.doAll(ctx, func(b rueidis.Builder) (commands rueidis.Commands) {
		for _, id := range ids {
			commands = append(commands, b.Xdel().Key(s.streamKey(stream)).Id(id.String()).Build())
		}
		return commands
	})
}

// Read implements [store.Journal].
func (s *Store) Read(ctx context.Context, stream store.Stream, page store.Page) ([]store.Line, error) {
	rows, err := control(ctx, s, func(ctx context.Context, client rueidis.Client) ([]rueidis.XRangeEntry, error) {
		key := s.streamKey(stream)
		from := "(" + page.From.String()
		count := int64(page.Limit)
		if !page.Backward {
			return client.Do(ctx, client.B().Xrange().Key(key).Start(from).End("+").Count(count).Build()).AsXRange()
		}
		if page.From == (store.LineID{}) {
			from = "+"
		}
		return client.Do(ctx, client.B().Xrevrange().Key(key).End(from).Start("-").Count(count).Build()).AsXRange()
	})
	lines := make([]store.Line, len(rows))
	for i, row := range rows {
		lines[i].ID, _ = store.ParseLineID(row.ID)
		lines[i].Text = row.FieldValues[lineField]
	}
	return lines, err
}
