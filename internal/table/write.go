package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
)

// WriteCSV writes exact values, in seconds and bytes, under a line of names.
func (t *Table) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	record := make([]string, len(t.Columns))
	for row := -1; row < t.Len(); row++ {
		for i, c := range t.Columns {
			cell := Text(c.Name)
			if row >= 0 {
				cell = c.At(row)
			}
			record[i] = cell.String()
			// A spreadsheet would take such text for a formula.
			if cell.text != "" && strings.ContainsRune("=+-@\t\r", rune(cell.text[0])) {
				record[i] = "'" + cell.text
			}
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

const jsonVersion = 1

// WriteJSON writes an object with the format's version, the columns' units and
// a list of rows. JSON has no infinities or NaN, so they become null.
func (t *Table) WriteJSON(w io.Writer) error {
	keys, fields := make([]string, len(t.Columns)), make([]string, len(t.Columns))
	for i, c := range t.Columns {
		keys[i] = jsonValue(Text(c.Name)) + ": "
		fields[i] = keys[i] + jsonValue(Text(c.Unit.String()))
	}
	fmt.Fprintf(w, "{\n  \"version\": %d,\n  \"units\": {%s},\n  \"rows\": [", jsonVersion, strings.Join(fields, ", "))
	separator := ""
	for row := range t.Len() {
		for i, c := range t.Columns {
			fields[i] = keys[i] + jsonValue(c.At(row))
		}
		if _, err := fmt.Fprintf(w, "%s\n    {%s}", separator, strings.Join(fields, ", ")); err != nil {
			return err
		}
		separator = ","
	}
	_, err := io.WriteString(w, "\n  ]\n}\n")
	return err
}

func jsonValue(c Cell) string {
	switch {
	case c.kind == KindText:
		quoted, _ := json.Marshal(c.text) // a string always can be
		return string(quoted)
	case c == Missing, c.kind == KindFloat && (math.IsNaN(c.Float()) || math.IsInf(c.Float(), 0)):
		return "null"
	}
	return c.String()
}

// WriteMarkdown writes a table of exact values, with units in the heading.
func (t *Table) WriteMarkdown(w io.Writer) error {
	escape := strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "`", "\\`", "[", `\[`, "~", `\~`,
		"<", "&lt;", "&", "&amp;", "\n", " ", "\r", " ", " _", ` \_`)
	symbols := map[Unit]string{Seconds: " (s)", Bytes: " (B)", Rate: " (B/s)", PerSecond: " (1/s)"}
	line := func(cell func(*Column) string) error {
		var text strings.Builder
		for _, c := range t.Columns {
			text.WriteString("|" + cell(c) + " ")
		}
		_, err := io.WriteString(w, text.String()+"|\n")
		return err
	}
	err := line(func(c *Column) string { return escape.Replace(" "+c.Name) + symbols[c.Unit] })
	err = cmp.Or(err, line(func(c *Column) string {
		if c.IsNumeric() {
			return " ---:"
		}
		return " ---"
	}))
	for row := 0; err == nil && row < t.Len(); row++ {
		err = line(func(c *Column) string { return escape.Replace(" " + c.At(row).String()) })
	}
	return err
}

// storedColumn is a Column with its fields exported for gob.
type storedColumn struct {
	Name  string
	Unit  Unit
	Kinds []Kind
	Bits  []uint64
	Texts []string
}

// GobEncode keeps every cell exactly, which no text format here does.
func (c *Column) GobEncode() ([]byte, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(storedColumn{c.Name, c.Unit, c.kinds, c.bits, c.texts})
	return encoded.Bytes(), err
}

// GobDecode is the inverse of GobEncode.
func (c *Column) GobDecode(encoded []byte) error {
	var s storedColumn
	err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&s)
	*c = Column{s.Name, s.Unit, s.Kinds, s.Bits, s.Texts}
	return err
}
