package runtime

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"commlab/coll"
	"commlab/internal/observe"
	"commlab/internal/sim"
)

// CallKey is what tells one rank's calls apart.
type CallKey struct {
	Size int64 // NoSize if the call has none
	Site observe.Site
	Comm int32 // see Rank.CommName; NoComm if the call has none
	CallForm
}

// CallForm is apart because the compiler keeps a struct of at most four fields in registers.
type CallForm struct {
	Call Call
	Type coll.Type
}

// The Size and the Comm of a call that has none.
const (
	NoSize = -1
	NoComm = -1
)

// CallCount adds up one rank's calls of one kind.
type CallCount struct {
	CallKey
	Count    int64
	Bytes    observe.Bytes
	MaxBytes int64
	Time     sim.Time
}

func (e *CallCount) addBytes(total, largest int64) {
	e.Bytes.Add(total)
	e.MaxBytes = max(e.MaxBytes, largest)
}

// callTable counts one rank's calls.
type callTable struct {
	entries []CallCount
	index   map[CallKey]int32 // once scanning is too slow
	history uint64            // a hash of the keys, in order
}

const (
	fewCalls        = 4 // room for the usual step, without the garbage of growing to it
	longestCallScan = 64
	// mostExactCalls bounds the table: past it, new sizes are rounded up to powers of two.
	mostExactCalls = 1024
)

// callBooks spare a shard the wait for its ranks' tables, which a large run finds out of the cache.
type callBooks struct {
	// places remembers where keys are. Most ranks' tables have the same history as many others.
	places [1 << placeBits]callPlace
	// Charges are added to the tables in batches, whose waits overlap.
	charges     [64]callCharge
	charged     int
	isForgetful bool // see Job
}

const placeBits = 11

type callPlace struct {
	key     CallKey
	history uint64
	entry   int32
}

type callCharge struct {
	to                    *CallCount
	count, bytes, largest int64
	time                  sim.Time
}

// find gives a key's entry in a rank's table.
func (b *callBooks) find(t *callTable, key CallKey) int32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	p := &b.places[(t.history+uint64(key.Size)<<24+uint64(key.Site)<<8+uint64(key.Call)+uint64(key.Comm)<<56)*goldenRatio>>(64-placeBits)]
	// An unused place looks like that of an empty table.
	if p.history != t.history || p.key != key || t.history == 0 || b.isForgetful {
		if len(t.entries) == cap(t.entries) || b.isForgetful {
			b.settle() // the entries may be about to move
		}
		entry := t.findOrAdd(key)
		*p = callPlace{key, t.history, entry}
	}
	return p.entry
}

func (b *callBooks) charge(to *CallCount, count, bytes, largest int64, time sim.Time) {
	if b.charged == len(b.charges) {
		b.settle()
	}
	c := &b.charges[b.charged]
	c.to, c.count, c.bytes, c.largest, c.time = to, count, bytes, largest, time
	b.charged++
}

func (b *callBooks) settle() {
	for i := range b.charges[:b.charged] {
		c := &b.charges[i]
		c.to.Count, c.to.Time = c.to.Count+c.count, c.to.Time+c.time
		c.to.addBytes(c.bytes, c.largest)
	}
	b.charged = 0
}

var historySeed = maphash.MakeSeed()

func (t *callTable) findOrAdd(key CallKey) int32 {
	i, ok := t.search(key)
	if !ok && len(t.entries) >= mostExactCalls && key.Size > 0 {
		key.Size = 1 << bits.Len64(uint64(key.Size-1))
		i, ok = t.search(key)
	}
	if !ok {
		i = t.add(key)
	}
	return i
}

func (t *callTable) search(key CallKey) (int32, bool) {
	if t.index != nil {
		i, ok := t.index[key]
		return i, ok
	}
	for i := range t.entries {
		if t.entries[i].CallKey == key {
			return int32(i), true
		}
	}
	return 0, false
}

func (t *callTable) add(key CallKey) int32 {
	if t.entries == nil {
		t.entries = make([]CallCount, 0, fewCalls)
	}
	t.entries, t.history = append(t.entries, CallCount{CallKey: key}), maphash.Comparable(historySeed, callPlace{key: key, history: t.history})
	if t.index == nil && len(t.entries) > longestCallScan {
		t.index = map[CallKey]int32{}
	}
	for i := len(t.index); t.index != nil && i < len(t.entries); i++ {
		t.index[t.entries[i].CallKey] = int32(i)
	}
	return int32(len(t.entries) - 1)
}

// keyOf gives a call's place in the table, and the bytes that it counts for.
func keyOf(op *Op) (key CallKey, total int64) {
	key, total = CallKey{NoSize, op.Site, op.Comm, CallForm{op.Call, op.Type}}, op.Size
	switch class := op.Call.class(); {
	case op.Call.has(secondHalf):
		key.Call = calls[op.Call].half
	case class == setsUp || class == makesComm:
		total = 0
	case op.Detail != nil && op.Detail.List.Describes(op.Detail.Sizes):
		key.Size, total = op.Detail.List.Largest, op.Detail.List.Total
	case op.Detail != nil && op.Detail.Sizes != nil:
		key.Size = slices.Max(op.Detail.Sizes)
		var sum observe.Bytes
		for _, size := range op.Detail.Sizes {
			sum.Add(size)
		}
		total = int64(sum)
	case op.Call.Sends() || class == collective || class == neighborhood || class == accessing || op.Call.has(hasBytes):
		key.Size = op.Size
	case class == onRequests || class == onFile || class == onStream:
		key.Comm = NoComm
	}
	return key, total
}

func (r *rank) beginCall(op *Op) {
	key, total := keyOf(op)
	c, cpu := &r.current, r.process.CPU()
	c.count, c.bytes, c.largest = 1, total, key.Size
	if op.Call.has(secondHalf) || op.Call == awaitSplit {
		c.count, c.bytes, c.largest = 0, 0, 0
	}
	if op.Call == awaitSplit {
		key = r.calls.entries[r.slots[op.Slots[0]].entry].CallKey
	}
	c.Call, c.listedAs, c.active, c.site, c.entry = op.Call, key.Call, true, op.Site, r.shard.callBooks.find(&r.calls, key)
	c.start, c.waited, c.computed, c.receipt.log, c.blame = cpu.Clock(), cpu.Wait, cpu.Compute, nil, blame{}
	if op.Call.has(secondHalf) {
		r.process.Observer().ResumeSpan()
	} else {
		r.process.Observer().BeginSpan(op.Call.String(), op.Site, &cpu.Times)
	}
}

// endCall closes the books on the latest call or compute, if they are open.
func (r *rank) endCall() {
	c, cpu := &r.current, r.process.CPU()
	if r.process.Observer().EndSpan(&cpu.Times); !c.active {
		return
	}
	// A rank with several CPUs computes while its host waits for them.
	c.active, c.start = false, c.start+max(cpu.Compute-c.computed, 0)
	r.shard.callBooks.charge(&r.calls.entries[c.entry], int64(c.count), c.bytes, c.largest, cpu.Clock()-c.start)
	if waited := cpu.Wait - c.waited; waited > 0 && c.UsesStream() {
		r.shard.at(c.site, c.listedAs).countGPUWait(r.extra.gpu, waited)
	} else if waited > 0 {
		r.shard.at(c.site, c.listedAs).countWait(c, waited)
	}
	if c.Polls() {
		r.polls++
	}
}
