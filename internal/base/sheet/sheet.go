// Package sheet writes CSV that is safe to open in a spreadsheet.
package sheet

import (
	"encoding/csv"
	"io"
	"strings"
)

// Write keeps every cell from being run as a formula. It changes the rows.
func Write(w io.Writer, rows [][]string) error {
	for _, row := range rows {
		for i, cell := range row {
			if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
				row[i] = "'" + cell
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
