package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/base/sheet"
	"github.com/iplock/iplock/internal/operator/adminapi"
	"github.com/iplock/iplock/policy"
)

type auditFlags struct {
	adminapi.AuditQuery
	since, format, cursorFile string
}

func auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use: "audit", Short: "Print the trail of bans and operators' actions", Args: cobra.NoArgs,
		Long:    "Print the trail of bans and operators' actions, oldest first. A table without --since shows the last 50.",
		Example: "  iplock audit --since 24h --format csv\n  iplock audit --format jsonl --cursor-file audit.cursor >> audit.jsonl",
	}
	flags := cmd.Flags()
	flags.StringVar(&f.since, "since", "", "a duration back from now, a date, or an RFC 3339 `time`")
	flags.StringVar(&f.format, "format", "table", "table, jsonl or csv")
	flags.StringVar(&f.Subject, "subject", "", "only this `subject`'s")
	flags.StringVar(&f.Search, "search", "", "only those with this `text` in a subject, an operator's name or a reason")
	flags.StringVar(&f.Operator, "operator", "", "only this `operator`'s")
	flags.StringVar(&f.Action, "action", "", "only this `action`, such as unban")
	flags.StringVar(&f.Only, "only", "", "bans or operators")
	flags.StringVar(&f.cursorFile, "cursor-file", "", "go on from where the last run with this `file` ended")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"table", "jsonl", "csv"}, cobra.ShellCompDirectiveNoFileComp))
	return adminCommand(cmd, f.run)
}

func parseSince(text string) (time.Time, error) {
	if back, err := policy.ParseDuration(text); err == nil && back > 0 {
		return time.Now().Add(-back), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, usagef("--since %q is not such as 24h, 2030-01-31 or 2030-01-31T12:00:00Z", text)
}

// readCursor opens the file for writing too: if that failed only after printing, the next run would repeat the records.
func readCursor(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return "", fmt.Errorf("--cursor-file: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return strings.TrimSpace(string(text)), err
}

func (f *auditFlags) prepare(asJSON bool) (err error) {
	if asJSON {
		f.format = "json"
	} else if !slices.Contains([]string{"table", "jsonl", "csv"}, f.format) {
		return usagef("--format %q is not table, jsonl or csv", f.format)
	}
	if f.since != "" {
		f.Since, err = parseSince(f.since)
	}
	if f.cursorFile != "" && err == nil {
		f.Cursor, err = readCursor(f.cursorFile)
	}
	f.Newest = f.format == "table" && f.since == "" && f.cursorFile == ""
	if !f.Newest {
		f.Limit = 1000
	}
	return err
}

func (f *auditFlags) run(cmd *cobra.Command, c *adminClient, _ []string) error {
	if err := f.prepare(c.asJSON); err != nil {
		return err
	}
	withHeader, records := f.Cursor == "", []adminapi.Record{}
	for more := true; more; {
		page, err := get[adminapi.AuditPage](cmd.Context(), &c.client, "audit", f.AuditQuery)
		if err != nil {
			return err
		}
		records = append(records, page.Records...)
		f.Cursor = page.Cursor
		more = page.More && (!f.Newest || len(records) < 50)
	}
	if f.Newest {
		slices.Reverse(records)
	}
	if err := f.print(cmd, records, withHeader); err != nil || f.cursorFile == "" {
		return err
	}
	return os.WriteFile(f.cursorFile, []byte(f.Cursor+"\n"), 0o600) // only now, so that a failed run loses nothing
}

func (f *auditFlags) print(cmd *cobra.Command, records []adminapi.Record, withHeader bool) (err error) {
	switch f.format {
	case "json":
		return printJSON(cmd, adminapi.AuditPage{Records: records, Cursor: f.Cursor})
	case "jsonl":
		for _, record := range records {
			err = cmp.Or(err, json.NewEncoder(cmd.OutOrStdout()).Encode(record))
		}
		return err
	case "csv":
		return sheet.Write(cmd.OutOrStdout(), spreadsheet(records, withHeader))
	}
	printRecords(cmd, "", records)
	if len(records) == 0 {
		cmd.Println("No records.")
	}
	return nil
}

func spreadsheet(records []adminapi.Record, withHeader bool) (rows [][]string) {
	if withHeader {
		rows = append(rows, strings.Fields("id time action subject scene rule count level until ip user_agent node operator reason detail"))
	}
	for _, r := range records {
		until := ""
		if !r.Until.IsZero() {
			until = r.Until.Format(time.RFC3339)
		}
		row := []string{
			r.ID, r.Time.Format(time.RFC3339), r.Action, r.Subject, r.Scene, r.Rule, strconv.Itoa(r.Count), strconv.Itoa(r.Level),
			until, r.IP, r.UserAgent, r.Node, r.Operator, r.Reason, cmp.Or(quotaUsed(r), r.Detail),
		}
		for i, cell := range row {
			row[i] = plain(cell)
		}
		rows = append(rows, row)
	}
	return rows
}

// quotaUsed is empty for a record that is about no quota.
func quotaUsed(r adminapi.Record) string {
	if r.Percent == 0 {
		return ""
	}
	return fmt.Sprintf("%d%% of %d used", r.Percent, r.Count)
}

func printRecords(cmd *cobra.Command, before string, records []adminapi.Record) {
	var rows [][]string
	for _, r := range records {
		detail, _, _ := strings.Cut(r.Detail, "\n")
		if r.Operator != "" && r.Count > 0 {
			detail += " count " + strconv.Itoa(r.Count)
		}
		if r.Operator != "" && r.Scene != "" {
			detail += " in " + strings.TrimSuffix(r.Scene+"/"+r.Rule, "/")
		}
		if r.Percent > 0 {
			detail = quotaUsed(r)
		} else if !r.Until.IsZero() {
			detail = "for " + policy.FormatDuration(r.Until.Sub(r.Time).Round(time.Second)) + " " + detail
		}
		if r.IP != "" && r.IP != r.Subject {
			detail += " from " + r.IP
		}
		by := cmp.Or(r.Operator, strings.Trim(r.Scene+"/"+r.Rule, "/"), r.Node)
		rows = append(rows, []string{r.Time.Local().Format(time.DateTime), r.Action, readable(r.Subject), by, strings.Join(strings.Fields(detail), " "), r.Reason})
	}
	printTable(cmd, before+"TIME|ACTION|SUBJECT|BY|DETAIL|REASON", rows)
}
