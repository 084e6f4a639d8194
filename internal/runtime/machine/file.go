package machine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"commlab/internal/files"
	"commlab/internal/hint"
)

const (
	formatName    = "commlab-machine"
	formatVersion = 1
)

// file is a machine as stored. Parameters that it leaves out are those of the
// preset Base, or else have their defaults.
type file struct {
	Format      string                     `json:"format"`
	Version     int                        `json:"version"`
	Name        string                     `json:"name"`
	Description string                     `json:"description"`
	Base        string                     `json:"base"`
	Parameters  map[string]json.RawMessage `json:"parameters"`
}

// entry is a stored setting. A file written by hand may give the bare value instead.
type entry struct {
	Value  json.RawMessage `json:"value"`
	Origin Origin          `json:"origin"`
	Note   string          `json:"note,omitempty"`
}

// Save writes the machine as JSON, a line for each setting. The file depends on no preset.
func (m *Machine) Save(path string) error {
	text, err := m.marshal()
	if err != nil {
		return err
	}
	return files.WriteBytes(path, text)
}

func (m *Machine) marshal() ([]byte, error) {
	var lines []string
	for _, p := range Parameters() {
		setting, ok := m.settings[p.Name]
		if !ok {
			continue
		}
		value, err := encodeValue(setting.Value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
		lines = append(lines, fmt.Sprintf("\n    %q: %s", p.Name, encode(entry{value, setting.Origin, setting.Note})))
	}
	const layout = "{\n  \"format\": %q,\n  \"version\": %d,\n  \"name\": %s,\n  \"description\": %s,\n  \"parameters\": {%s\n  }\n}\n"
	return fmt.Appendf(nil, layout, formatName, formatVersion, encode(m.name), encode(m.description), strings.Join(lines, ",")), nil
}

// encode is for data that JSON can hold, as all checked values can.
func encode(data any) json.RawMessage {
	text, err := json.Marshal(data)
	if err != nil {
		panic(err)
	}
	return text
}

// Open gives a preset by its name, or a saved machine by its path.
func Open(nameOrPath string) (*Machine, error) {
	if strings.ContainsAny(nameOrPath, `./\`) {
		return Load(nameOrPath)
	}
	return Preset(nameOrPath)
}

// Load reads a saved machine.
func Load(path string) (*Machine, error) {
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	return unmarshal(path, []byte(text))
}

// unmarshal's errors begin with path, and the line where it is known.
func unmarshal(path string, text []byte) (*Machine, error) {
	f, err := decodeFile(text)
	if err != nil {
		return nil, locate(path, text, err)
	}
	base := &Machine{}
	if f.Base != "" {
		if base, err = Preset(f.Base); err != nil {
			return nil, fmt.Errorf("%s: base: %w", path, err)
		}
	}
	var settings []Setting
	for _, name := range slices.Sorted(maps.Keys(f.Parameters)) {
		setting, err := decodeSetting(name, f.Parameters[name])
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, lineOf(text, keyOffset(text, name)), err)
		}
		settings = append(settings, setting)
	}
	name := cmp.Or(f.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	m, err := base.Renamed(name, cmp.Or(f.Description, base.description)).With(settings...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func decodeFile(text []byte) (file, error) {
	var f file
	// The version is read first, since a later one may have other fields.
	var header struct {
		Format  string
		Version int
	}
	if err := json.Unmarshal(text, &header); err != nil {
		return f, err
	}
	if header.Format != formatName || header.Version < 1 {
		return f, fmt.Errorf(`not a saved machine: it must have "format": %q and "version": %d`, formatName, formatVersion)
	}
	if header.Version > formatVersion {
		return f, fmt.Errorf("the file has version %d, and this commlab reads up to %d; use a newer commlab", header.Version, formatVersion)
	}
	return f, decodeStrictly(text, &f)
}

func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err != nil && strings.HasPrefix(err.Error(), "json: unknown field") {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return err
}

func decodeSetting(name string, text json.RawMessage) (Setting, error) {
	p, err := Lookup(name)
	if err != nil {
		return Setting{}, err
	}
	stored := entry{Value: text, Origin: User}
	var fields map[string]json.RawMessage
	if json.Unmarshal(text, &fields) == nil && fields["value"] != nil {
		stored.Value = nil
		err = decodeStrictly(text, &stored)
	}
	if err == nil && !slices.Contains(origins, string(stored.Origin)) {
		err = hint.Unknown("origin", string(stored.Origin), origins)
	}
	var value Value
	if err == nil {
		value, err = decodeValue(stored.Value)
	}
	if err == nil {
		err = p.kind.check(value)
	}
	if err != nil {
		return Setting{}, fmt.Errorf("%s: %w", name, reword(err))
	}
	return Setting{name, value, stored.Origin, stored.Note}, nil
}

// reword keeps Go's type names out of an error.
func reword(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("unexpected %s for %s", mismatch.Value, cmp.Or(strings.ToLower(mismatch.Field), "a machine's data"))
		if mismatch.Type.Kind() == reflect.Int {
			err = fmt.Errorf("%w, which takes digits only", err)
		}
	}
	return err
}

func locate(path string, text []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: not valid JSON: %w", path, lineOf(text, int(syntax.Offset)), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, lineOf(text, int(mismatch.Offset)), reword(err))
	}
	return fmt.Errorf("%s: %w", path, err)
}

// keyOffset is where a key of the file's parameters ends.
func keyOffset(text []byte, key string) int {
	const depthOfParameters = 2
	decoder := json.NewDecoder(bytes.NewReader(text))
	for depth := 0; ; {
		token, err := decoder.Token()
		offset := int(decoder.InputOffset())
		switch {
		case err != nil:
			return 0
		case token == json.Delim('{'):
			depth++
		case token == json.Delim('}'):
			depth--
		case token == key && depth == depthOfParameters && bytes.HasPrefix(bytes.TrimSpace(text[offset:]), []byte(":")):
			return offset
		}
	}
}

func lineOf(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
