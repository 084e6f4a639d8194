package files

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "kept")
	if err := WriteBytes(path, []byte("old\n")); err != nil {
		t.Fatal(err)
	}
	failure := errors.New("halfway")
	err := Write(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return failure
	})
	text, _ := ReadText(path)
	entries, _ := os.ReadDir(directory)
	if !errors.Is(err, failure) || text != "old\n" || len(entries) != 1 {
		t.Errorf("error %v, contents %.20q, %d files", err, text, len(entries))
	}
}

func TestReadTextAsSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script")
	for name, saved := range map[string]string{
		"CRLF and BOM": "\ufeffa\r\n\tb\r\n",
		"CR":           "a\r\tb",
		"UTF-16":       "\xff\xfea\x00\n\x00\t\x00b\x00\n\x00",
	} {
		if err := WriteBytes(path, []byte(saved)); err != nil {
			t.Fatal(err)
		}
		if text, err := ReadText(path); text != "a\n\tb\n" {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
	}
	if err := WriteBytes(path, []byte("a\x00\n\x00")); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadText(path); err == nil || !strings.Contains(err.Error(), "UTF-16") {
		t.Errorf("UTF-16 without a mark: got %v", err)
	}
}

func TestStoppedWriteLeavesNoFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	path := filepath.Join(t.TempDir(), "out")
	err := Write(path, Until(ctx, func(w io.Writer) error {
		cancel()
		_, _ = io.WriteString(w, "half")
		return nil
	}))
	if _, statErr := os.Stat(path); err == nil || statErr == nil {
		t.Errorf("got %v, and the file exists: %t", err, statErr == nil)
	}
}
