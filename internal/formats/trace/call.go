package trace

import (
	"io"
	"os"
	"syscall"

	"commlab/coll"
	"commlab/internal/files"
	"commlab/internal/files/inputs"
	"commlab/mpi/rma"
	"commlab/runtime"
)

// verb is what a line of a trace does.
type verb uint8

const (
	compute verb = iota
	send
	ssend
	bsend
	isend
	issend
	recv
	irecv
	sendrecv
	probe
	poll     // a test or probe that found nothing
	wait     // for its one request
	waitall  // for its requests; if it names none, for all that are outstanding
	waitany  // likewise
	waitsome // for its requests
	free
	flush   // waits for the buffered sends
	started // another thread is in a call, whose line comes later
	collective
	neighborCollective
	collectiveInit // sets up a persistent collective, of either kind
	communicator   // makes one, or a window
	openFile       // gives a file a communicator of its own
	neighbors      // of a communicator
	access         // to a window
	epoch          // any other call on a window
	fileIO
	matched   // what a wildcard irecv turned out to receive
	cancelled // an irecv that was withdrawn
	unmodelled
	phase // begins one, and ends the last
	finalize
)

// Special values, which are those of the mpi package where it has them.
const (
	wildcard = -1
	nobody   = -2
	none     = -1 // no request, or no communicator
	unnamed  = -3 // SimGrid's source that is either wildcard or nobody

	world = 0 // the ids of the predefined communicators
	self  = 1
)

// call is one line of a trace, in either format.
type call struct {
	verb    verb
	name    string  // of an unmodelled call, or of a phase
	seconds float64 // of compute before the call
	flops   float64 // likewise
	site    int
	spent   float64 // the seconds that it took in the real run, if the trace says

	// See overlap.go.
	clock  int64
	window int32

	comm          int64
	to, from, got envelope // got is what a receive or probe found
	size          int64
	request       int64
	requests      []int64

	kind  coll.Kind
	typ   coll.Type
	root  int32
	sizes []int64 // nil where one size does for all

	made made
	grid *cartesian

	// call is the runtime's name for an access, a call on an epoch, or a matched probe or receive.
	call    runtime.Call
	message int64 // the number that a matched probe gives it
	mode    rma.LockMode
	group   []int32 // of a window's post or start

	neighborKind   runtime.NeighborKind
	amongNeighbors bool // the collective is of that kind
	persistent     bool // it is a start; comm is then the number that its collectiveInit made
	neighbors      *runtime.Neighbors

	duration, began int64 // of fileIO, in nanoseconds; only a collective call says when it began

	// See threads.go.
	announced, resumed int64 // a call's number: on its "started" line, and on its own
	blocking           bool  // a collective or communicator that is only started here
	unawaited          bool  // its request is complete at once
}

func (c *call) sends() bool    { return sending[c.verb] }
func (c *call) receives() bool { return receiving[c.verb] }

var (
	sending   = [256]bool{send: true, ssend: true, bsend: true, isend: true, issend: true, sendrecv: true}
	receiving = [256]bool{recv: true, irecv: true, sendrecv: true}
)

type envelope struct{ rank, tag int32 }

// cartesian is the shape of a communicator that MPI_Cart_create makes.
type cartesian struct {
	dims    []int
	periods []bool
}

// made is a new communicator, as one of its members sees it.
type made struct {
	id         int64
	size, rank int32
	members    int64 // a hash, or one of those below
}

// The members of what duplicates its parent, whose size and rank the line leaves out.
const (
	ofWindow = -1 - iota
	ofFile
	ofPersistent
)

func (c *call) endsInBarrier() bool { return c.call == runtime.Fence || c.call == runtime.WinFree }

func (c *call) makes() bool {
	return c.verb == communicator || c.verb == openFile || c.verb == collectiveInit
}

// A source gives one rank's calls in order.
type source interface {
	// next fills in c, and reports false at the end.
	next(c *call) (bool, error)
	// at is the line of the last call.
	at() files.Position
}

// openLines reads a file without holding it open, since a trace may have more
// files than a process may open.
func openLines(path string) *files.Scanner {
	inputs.Note(path)
	return reopenLines(path)
}

// reopenLines is openLines for a file that has been noted as an input, which costs as much as reading a short one.
func reopenLines(path string) *files.Scanner {
	inputs.NoteAgain(path)
	const readSize = 4 << 10 // every rank holds this four times, with the decoder's buffers
	return files.NewScannerSize(path, &reopener{path: path}, readSize)
}

type reopener struct {
	path   string
	offset int64
	ended  bool
}

func (r *reopener) Read(p []byte) (int, error) {
	if r.ended {
		return 0, io.EOF
	}
	// A file never blocks; saying so spares four system calls.
	file, err := os.OpenFile(r.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	n, err := file.ReadAt(p, r.offset)
	r.offset, r.ended = r.offset+int64(n), err == io.EOF
	return n, err
}
