package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Scanner gives a file's lines in UTF-8, whatever their endings, without a byte
// order mark. It decodes UTF-16 that has one.
type Scanner struct {
	Position
	Unfinished bool // the current line is the last, and has no line ending

	// The file is read in pieces of whole lines, each of which makes one string.
	pieces     *bufio.Scanner
	size       int // of the buffer, until it has been made
	searched   int // bytes of the buffer that hold no line ending
	line, rest string
}

const longestLine = 64 << 20

// NewScanner reads r, which errors call path.
func NewScanner(path string, r io.Reader) *Scanner { return NewScannerSize(path, r, 64<<10) }

// NewScannerSize reads about so many bytes at a time.
func NewScannerSize(path string, r io.Reader, size int) *Scanner {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	s := &Scanner{Position: Position{Path: path}, pieces: bufio.NewScanner(decoded), size: size}
	s.pieces.Split(s.wholeLines)
	return s
}

func (s *Scanner) wholeLines(data []byte, atEOF bool) (advance int, piece []byte, err error) {
	end := len(data)
	if !atEOF {
		// A return at the very end may be half of a line ending.
		sure := bytes.TrimSuffix(data, []byte("\r"))
		last := bytes.LastIndexAny(sure[s.searched:], "\r\n")
		if end = s.searched + last + 1; last < 0 {
			end, s.searched = 0, len(sure)
		}
	}
	if end == 0 {
		return 0, nil, nil
	}
	s.searched = 0
	return end, data[:end], nil
}

// Scan moves to the next line, and reports whether there is one.
func (s *Scanner) Scan() bool {
	if s.rest == "" && !s.nextPiece() {
		return false
	}
	s.Line++
	end := strings.IndexByte(s.rest, '\n')
	if end < 0 {
		s.line, s.rest, s.Unfinished = s.rest, "", true
	} else {
		s.line, s.rest = s.rest[:end], s.rest[end+1:]
	}
	return true
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (s *Scanner) nextPiece() bool {
	if s.size > 0 {
		s.pieces.Buffer(make([]byte, s.size), longestLine)
		s.size = 0
	}
	for s.rest == "" && s.pieces.Scan() {
		if s.rest = s.pieces.Text(); strings.IndexByte(s.rest, '\r') >= 0 {
			s.rest = lineEndings.Replace(s.rest)
		}
	}
	return s.rest != ""
}

const byteOrderMark = "\ufeff"

// Text is the current line. Files that were joined may have a mark on any line.
// It shares its memory with the lines around it, so clone a part that is to be kept.
func (s *Scanner) Text() string { return strings.TrimPrefix(s.line, byteOrderMark) }

// Err is what stopped Scan, unless that was the end of the file.
func (s *Scanner) Err() error {
	err := s.pieces.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = fmt.Errorf("this line is over %d MiB long; is the file text?", longestLine>>20)
	}
	if err != nil {
		return Position{s.Path, s.Line + 1}.Errorf("%w", err)
	}
	return nil
}
