// Package inputs keeps track of the files that the process reads and writes, so
// that no input is written over, and no stored result outlives a change to one.
package inputs

import (
	"io/fs"
	"path/filepath"
	"sync"
)

// The sets of files that have been read and written, by their canonical paths.
var read, written sync.Map

// Note must be called for every file of the user's that a result may depend on.
func Note(path string) {
	read.Store(Canonical(path), true)
	trackRead(path)
}

// NoteEntries is Note for many of a directory's files. It follows the path to the directory only once.
func NoteEntries(directory string, entries []fs.DirEntry) {
	canonical := Canonical(directory)
	for _, entry := range entries {
		if path := filepath.Join(directory, entry.Name()); entry.Type().IsRegular() {
			read.Store(filepath.Join(canonical, entry.Name()), true)
			trackRead(path)
		} else {
			Note(path)
		}
	}
}

// NoteAgain is a quicker Note, for a file that has been noted before.
func NoteAgain(path string) { trackRead(path) }

// NoteWritten must be called for every file that is written for the user.
func NoteWritten(path string) {
	written.Store(Canonical(path), true)
	trackWritten(path)
}

// WasRead reports whether the process has read the file, by any of its names.
func WasRead(path string) bool {
	_, ok := read.Load(Canonical(path))
	return ok
}

// WasWritten reports whether the process has written the file, by any of its names.
func WasWritten(path string) bool {
	_, ok := written.Load(Canonical(path))
	return ok
}

// Canonical is the same for every path to a file.
func Canonical(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}
