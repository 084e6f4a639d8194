package files

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Scanner gives a file's lines in UTF-8, whatever their endings, without a byte
// order mark. It decodes UTF-16 that has one.
type Scanner struct {
	Position
	Unfinished bool // the current line is the last, and has no line ending

	// The file is read in pieces of whole lines, each of which makes one string.
	file       io.Reader
	size       int // of one read
	line, rest string
	unended    string // what has been read beyond the piece
	err        error  // of the last read
}

const longestLine = 64 << 20

var errLongLine = fmt.Errorf("this line is over %d MiB long; is the file text?", longestLine>>20)

// NewScanner reads r, which errors call path.
func NewScanner(path string, r io.Reader) *Scanner { return NewScannerSize(path, r, 64<<10) }

// NewScannerSize reads about so many bytes at a time.
func NewScannerSize(path string, r io.Reader, size int) *Scanner {
	return &Scanner{Position: Position{Path: path}, file: r, size: size}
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

// readBuffers are lent for one piece at a time, as a replay keeps a Scanner for each rank.
var readBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (s *Scanner) nextPiece() bool {
	buffer := readBuffers.Get().(*[]byte)
	defer readBuffers.Put(buffer)
	data := append((*buffer)[:0], s.unended...)
	if s.Line == 0 {
		data = s.readMark(data)
	}
	end := 0
	for searched := 0; s.err == nil; data = s.read(data) {
		// A return at the very end may be half of a line ending.
		sure := bytes.TrimSuffix(data, []byte("\r"))
		if last := bytes.LastIndexAny(sure[searched:], "\r\n"); last >= 0 {
			end = searched + last + 1
			break
		}
		if searched = len(sure); searched > longestLine {
			s.err, s.unended = errLongLine, ""
			return false
		}
	}
	if s.err != nil {
		end = len(data)
	}
	text := string(data)
	if *buffer, s.rest, s.unended = data, text[:end], text[end:]; strings.IndexByte(s.rest, '\r') >= 0 {
		s.rest = lineEndings.Replace(s.rest)
	}
	return s.rest != ""
}

// read appends more of the file to data.
func (s *Scanner) read(data []byte) []byte {
	data = slices.Grow(data, s.size)
	n, err := s.file.Read(data[len(data) : len(data)+s.size])
	s.err = err
	return data[:len(data)+n]
}

// readMark begins the file, and acts on its byte order mark. It gives what it has read beyond that.
func (s *Scanner) readMark(data []byte) []byte {
	for len(data) < len(byteOrderMark) && s.err == nil {
		data = s.read(data)
	}
	if !bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return bytes.TrimPrefix(data, []byte(byteOrderMark))
	}
	whole := io.MultiReader(bytes.NewReader(bytes.Clone(data)), s.file)
	s.file, s.err = transform.NewReader(whole, unicode.BOMOverride(transform.Nop)), nil
	return data[:0]
}

const byteOrderMark = "\ufeff"

// Text is the current line. Files that were joined may have a mark on any line.
// It shares its memory with the lines around it, so clone a part that is to be kept.
func (s *Scanner) Text() string { return strings.TrimPrefix(s.line, byteOrderMark) }

// Err is what stopped Scan, unless that was the end of the file.
func (s *Scanner) Err() error {
	if s.err == nil || s.err == io.EOF {
		return nil
	}
	return Position{s.Path, s.Line + 1}.Errorf("%w", s.err)
}
