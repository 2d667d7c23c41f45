package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/subject"
	"github.com/iplock/iplock/policy"
)

// plain spells out whatever a terminal would act on instead of showing.
func plain(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// plainLines is plain for a text of several lines.
func plainLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = plain(strings.ReplaceAll(line, "\t", " "))
	}
	return strings.Join(lines, "\n")
}

var readable = subject.Readable

func yesOrDash(yes bool) string {
	if yes {
		return "yes"
	}
	return "-"
}

func timeLeft(until time.Time, never string) string {
	if until.IsZero() {
		return never
	}
	return policy.FormatDuration(max(time.Second, time.Until(until).Round(time.Second)))
}

func orDash(n int) string {
	if n == 0 {
		return "-"
	}
	return strconv.Itoa(n)
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printTable prints nothing if there are no rows.
func printTable(cmd *cobra.Command, heading string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.ReplaceAll(heading, "|", "\t"))
	for _, row := range rows {
		for i := range row {
			row[i] = plain(row[i])
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // as with Printf, a closed pipe is the reader's choice
}

// show prints an answer as JSON or, for people, with describe.
func show[T any](cmd *cobra.Command, asJSON bool, answer T, err error, describe func()) error {
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd, answer)
	}
	describe()
	return nil
}
