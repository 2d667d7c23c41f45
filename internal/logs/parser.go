package logs

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/iplock/iplock/internal/logs/envelope"
	"github.com/iplock/iplock/internal/logs/format"
	"github.com/iplock/iplock/internal/logs/stamp"
)

// maxLayers are remembered for one source.
const maxLayers = 1000

var (
	errUnknownFormat = errors.New("no known format fits; see iplock formats, and --log-format, --field or --format-file")
	errNoTime        = errors.New("the line has no time")
	// errBareReturn keeps a file with old Mac line ends from passing as its first line alone.
	errBareReturn = errors.New("the line has a bare carriage return: save the file with LF or CRLF line ends")
)

// Parser reads one source's lines, in their order.
//
// The first event settles what its layer of the source holds. From then on no other format or
// envelope is looked for there, so that a client cannot pass its own text off as one.
// The operator's own formats settle nothing: they are always tried first.
type Parser struct {
	formats format.Set
	// live means that a line needs no time.
	live   bool
	opener envelope.Opener
	stamps stamp.Reader
	table  table
	access accessLayout
	// settled has each layer's format, or nil for a layer that is an envelope.
	settled map[layer]*format.Format
	passed  []layer
	// own are the operator's formats, and hasOwn means that one of them has read a line.
	own     format.Set
	hasOwn  bool
	filters []filter
	// filterOpener is apart, since the other formats may see the same line again.
	filterOpener envelope.Opener

	// Format is that of the latest event, and Envelopes are those of the latest line.
	Format, Envelopes string
}

// layer is what is left of a source's lines once some envelopes are off.
type layer struct{ envelopes, container, program string }

func newParser(formats format.Set, years *stamp.Calendar) *Parser {
	p := &Parser{stamps: stamp.Reader{Calendar: years}, settled: map[layer]*format.Format{}}
	for _, f := range formats {
		if isFilter(f) {
			p.filters = append(p.filters, filter{f.Filter.NewReader(), f.Filter.NewReader()})
			continue
		}
		p.formats = append(p.formats, f)
		if f.Own {
			p.own = append(p.own, f)
		}
	}
	return p
}

// NewLiveParser returns a parser for lines that are being written now. An event's time is zero if it cannot be read.
func NewLiveParser(formats format.Set) *Parser {
	p := newParser(formats, nil)
	p.live = true
	return p
}

// Parse reads the next line. Its error is [ErrNoEvent], or why the line cannot be read.
func (p *Parser) Parse(text string, event *Event) error {
	line := envelope.Line{Message: strings.TrimSpace(text)}
	if len(p.filters) > 0 {
		err := p.readFiltered(strings.TrimRight(text, "\r\n"), event)
		if !errors.Is(err, ErrNoEvent) || len(p.formats) == 0 {
			return err
		}
	}
	if strings.Contains(line.Message, "\r") {
		return errBareReturn
	}
	// PostgreSQL and journalctl indent the later lines of a message, which may be a client's text.
	isIndented := strings.HasPrefix(text, "\t") || strings.HasPrefix(text, "    ")
	if isIndented && p.table.open == "" {
		return ErrNoEvent
	}
	p.passed = p.passed[:0]
	for {
		p.Envelopes = line.Envelopes
		if line.Message == "" || strings.HasPrefix(line.Message, "-- ") { // journalctl's own lines
			return ErrNoEvent
		}
		here := layer{line.Envelopes, line.Container, line.Program}
		settled, isSettled := p.settled[here]
		formats := p.ownFor(line.Program)
		if settled != nil {
			formats = append(formats, settled)
			return p.explainMiss(&line, formats, p.read(&line, here, formats, event))
		}
		if !isSettled {
			formats = append(formats, p.candidates(&line)...)
		}
		if len(formats) > 0 {
			if err := p.read(&line, here, formats, event); !errors.Is(err, errUnknownFormat) {
				return err
			}
		}
		switch err := p.opener.Open(&line); {
		case errors.Is(err, envelope.ErrNone) && line.Program != "": // one of the many that write to syslog
			return ErrNoEvent
		case errors.Is(err, envelope.ErrNone):
			return p.explainMiss(&line, p.formats, errUnknownFormat)
		case errors.Is(err, envelope.ErrPartial):
			return ErrNoEvent
		case err != nil:
			return err
		}
		p.passed = append(p.passed, here)
	}
}

// ownFor returns the operator's formats that may read a program's lines.
func (p *Parser) ownFor(program string) (formats format.Set) {
	for _, f := range p.own {
		if program == "" || len(f.Programs) == 0 || f.IsOf(program) {
			formats = append(formats, f)
		}
	}
	return formats
}

// candidates are the other formats that name the program or, if none does, those that name no program.
// In a log that one of the operator's formats reads, the general ones would only misread its other lines.
func (p *Parser) candidates(line *envelope.Line) format.Set {
	program := line.Program
	inContainer := line.Envelopes != "" && program == ""
	var named, general format.Set
	for _, f := range p.formats {
		isGeneral := len(f.Programs) == 0
		switch {
		case f.Own, isGeneral && p.hasOwn && program == "":
		case f.SharesOutput && inContainer && len(p.formats) > 1: // it would settle the layer, and hide the access log
		case program == "" || f.IsOf(program):
			named = append(named, f)
		case isGeneral:
			general = append(general, f)
		}
	}
	if named != nil {
		return named
	}
	return general
}

// read returns errUnknownFormat if no format has a rule for the message.
func (p *Parser) read(line *envelope.Line, here layer, formats format.Set, event *Event) error {
	in := format.Input{Text: line.Message}
	if line.Program == "" {
		var err error
		if in.Row, err = p.table.row(line.Message); err != nil {
			return err
		}
	}
	closest := errUnknownFormat
	var values format.Values
	for _, f := range formats {
		rule, err := f.Match(&in, &values)
		if rule == nil {
			continue
		}
		if err == nil {
			err = p.build(line, f, rule, &values, event)
		}
		if err == nil {
			p.settle(here, f)
			return nil
		}
		closest = err
		isPattern := rule.Columns == nil && rule.JSON == nil
		if f.Own || rule.Kinds != "" || isPattern { // no more general format may have it then
			break
		}
	}
	return closest
}

func (p *Parser) settle(here layer, f *format.Format) {
	p.Format = f.Name
	p.hasOwn = p.hasOwn || f.Own
	if _, known := p.settled[here]; known || f.Own || len(p.settled) >= maxLayers {
		return
	}
	p.settled[here] = f
	for _, outer := range p.passed {
		p.settled[outer] = nil
	}
}

// explainMiss looks again at a message that no rule fits: it may be a table's header, or one that tells of no event.
func (p *Parser) explainMiss(line *envelope.Line, formats format.Set, err error) error {
	if !errors.Is(err, errUnknownFormat) {
		return err
	}
	for _, f := range formats {
		skipsOtherLines := (len(formats) == 1 || f.Own) && f.PicksLogins()
		if f.IsOf(line.Program) || f.Ignores(line.Message) || skipsOtherLines {
			return ErrNoEvent
		}
	}
	lacks, resembles := formats.Lacks(&format.Input{Text: line.Message})
	if !resembles && p.Format == "" {
		lacks, resembles = p.table.readHeader(line.Message, formats)
	}
	switch {
	case resembles && len(lacks) > 0:
		return missingColumnError{lacks[0]}
	case resembles:
		return errHeader
	case len(formats) == 1 || len(p.own) == 1:
		return fmt.Errorf("the line does not fit the format %s", formats[0].Name)
	}
	return err
}

func (p *Parser) build(line *envelope.Line, f *format.Format, rule *format.Rule, values *format.Values, event *Event) (err error) {
	if !rule.Wants(values) {
		return ErrNoEvent
	}
	*event = Event{times: max(line.Repeats, 1)}
	if rule.IsLogin() {
		event.UsualScene = f.Scene
		event.needsUsualScene = f.Own
		event.connection = connectionLine{stage: rule.Stage, pid: line.PID, port: values[format.Port]}
		err = event.readLogin(rule, values)
	} else {
		err = event.readRequest(values)
	}
	if err = cmp.Or(err, event.readAddresses(values)); err != nil {
		return err
	}
	if f.Name == accessFormat {
		if err := p.access.check(values, event); err != nil {
			return err
		}
	}
	if values[format.Times] != "" {
		times, err := envelope.ParseRepeats(values[format.Times])
		if err != nil {
			return err
		}
		event.times = min(event.times*times, envelope.MaxRepeats)
	}
	if err := p.readTime(line, f, values, event); err != nil && !p.live {
		return err
	}
	return nil
}

// zoned fits a time that ends in its zone, and Unix time.
var zoned = regexp.MustCompile(`(?:Z|UTC|GMT|[+-]\d\d:?\d\d)$|^[\d.]+$`)

// readTime prefers the message's own time to the envelope's.
func (p *Parser) readTime(line *envelope.Line, f *format.Format, values *format.Values, event *Event) (err error) {
	own := cmp.Or(values[format.Time], values[format.Date])
	if date := values[format.Date]; date != "" && own != date && strings.IndexByte(own, ':') <= len("15") {
		own = date + " " + own
	}
	switch {
	case own != "":
		event.Time, err = p.stamps.Parse(own, f.TimeLayout)
	case line.Stamp != "":
		event.Time, err = p.stamps.Parse(line.Stamp, "")
	default:
		err = errNoTime
	}
	event.HasZone = p.live && zoned.MatchString(cmp.Or(own, line.Stamp)) // only watch asks
	return err
}
