package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/iplock/iplock/internal/logs"
	"github.com/iplock/iplock/internal/logs/envelope"
	"github.com/iplock/iplock/internal/logs/format"
)

// formatFlags say how a log's lines are to be read.
type formatFlags struct{ logs.Options }

func (f *formatFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Format, "format", "", "a format that iplock formats lists (default: told from the content)")
	flags.StringVar(&f.LogFormat, "log-format", "", "nginx's log_format or Apache's LogFormat `string`, as it stands in the configuration")
	flags.StringArrayVar(&f.FormatFiles, "format-file", nil, "`file` that describes a format of your own, which is read beside the built-in ones, or a fail2ban filter; can be repeated")
	flags.StringArrayVar(&f.Fields, "field", nil, "where an export has a field, as `ip=client.address`; can be repeated")
	cmd.MarkFlagsMutuallyExclusive("format", "log-format", "format-file")
}

func (f *formatFlags) load() (format.Set, error) {
	formats, err := f.Formats()
	if err != nil && len(f.FormatFiles) == 0 {
		return nil, usageError{err}
	}
	return formats, err
}

func formatsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "formats [NAME]", Short: "List the built-in log formats, or print one as a format file", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				named, err := format.BuiltIn().Named(args[0])
				if err != nil {
					return usageError{err}
				}
				cmd.Print(named[0].Text)
				return nil
			}
			var rows [][]string
			for _, f := range format.BuiltIn() {
				rows = append(rows, []string{f.Name, f.About})
			}
			printTable(cmd, "NAME|READS", rows)
			return nil
		},
	}
}

func parseCommand() *cobra.Command {
	var flags formatFlags
	cmd := &cobra.Command{
		Use: "parse LOG", Short: "Show how each line of a log is read", Args: cobra.ExactArgs(1),
		Long:    "Show how each line of a log is read: its envelopes, its format and its event. It exits with 1 if there is no event.",
		Example: "  tail -n 20 /var/log/app.log | iplock parse --format-file app.yaml -",
		RunE: func(cmd *cobra.Command, args []string) error {
			formats, err := flags.load()
			if err != nil {
				return err
			}
			input, err := openInput(cmd, args[0])
			if err != nil {
				return err
			}
			defer input.Close()
			lines, err := logs.OpenLines(input)
			if err == nil {
				err = explainLines(cmd, lines, logs.NewLiveParser(formats))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return nil
		},
	}
	flags.register(cmd)
	return cmd
}

func explainLines(cmd *cobra.Command, next logs.Lines, parser *logs.Parser) error {
	connections := logs.NewConnections()
	problem := errors.New("no line tells of a request or a login")
	for number := 1; cmd.Context().Err() == nil; number++ {
		text, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && !errors.Is(err, envelope.ErrTooLong) {
			return err
		}
		var event logs.Event
		if err == nil {
			err = parser.Parse(text, &event)
		}
		layers, note := parser.Envelopes, ""
		if err == nil {
			problem = nil
			layers = strings.TrimPrefix(layers+", "+parser.Format, ", ")
			note = noteOn(&event, connections.Times(&event))
		}
		if layers != "" {
			layers = "[" + layers + "] "
		}
		cmd.Printf("%d: %s\n   %s%s%s\n", number, plain(fmt.Sprintf("%.300s", strings.TrimSpace(text))), layers, plain(logs.Describe(&event, err)), note)
	}
	return problem
}

func noteOn(event *logs.Event, times int) string {
	switch {
	case !event.Peer.IsValid():
		return " (counted with a later line, which has the address)"
	case times == 0:
		return " (counted with an earlier line)"
	case event.StrayAddress:
		return " (" + logs.StrayAddressWarning + ")"
	case event.Time.IsZero():
		return " (no time was read, which only watch can do without)"
	}
	return ""
}
