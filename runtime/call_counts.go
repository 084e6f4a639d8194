package runtime

import (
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
}

const (
	fewCalls        = 4 // room for the usual step, without the garbage of growing to it
	longestCallScan = 64
	// mostExactCalls bounds the table: past it, new sizes are rounded up to powers of two.
	mostExactCalls = 1024
)

// callHints are a shard's guesses of a call's entry, by a hash of its key. Most ranks make the same calls in the same order.
type callHints [1 << hintBits]uint16

const hintBits = 11

func (t *callTable) find(key CallKey, hints *callHints) int32 {
	const goldenRatio = 0x9e3779b97f4a7c15
	hint := &hints[(uint64(key.Size)<<24+uint64(key.Site)<<8+uint64(key.Call)+uint64(key.Comm)<<56)*goldenRatio>>(64-hintBits)]
	i := int32(*hint)
	if int(i) >= len(t.entries) || t.entries[i].CallKey != key {
		i = t.findOrAdd(key)
		*hint = uint16(i)
	}
	return i
}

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
	t.entries = append(t.entries, CallCount{CallKey: key})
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
	if op.Call == awaitSplit {
		key = r.calls.entries[r.slots[op.Slots[0]].entry].CallKey
	}
	c, cpu, entry := &r.current, r.process.CPU(), r.calls.find(key, &r.shard.callHints)
	c.Call, c.active, c.site, c.entry = op.Call, true, op.Site, entry
	c.start, c.waited, c.computed, c.receipt.log, c.blame = cpu.Clock(), cpu.Wait, cpu.Compute, nil, blame{}
	if op.Call.has(secondHalf) {
		r.process.Observer().ResumeSpan()
		return
	}
	r.process.Observer().BeginSpan(op.Call.String(), op.Site, &cpu.Times)
	if op.Call != awaitSplit {
		e := &r.calls.entries[entry]
		e.Count++
		e.addBytes(total, key.Size)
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
	e := &r.calls.entries[c.entry]
	e.Time += cpu.Clock() - c.start
	if waited := cpu.Wait - c.waited; waited > 0 && c.UsesStream() {
		r.shard.at(c.site, e.Call).countGPUWait(r.extra.gpu, waited)
	} else if waited > 0 {
		r.shard.at(c.site, e.Call).countWait(c, waited)
	}
	if c.Polls() {
		r.polls++
	}
}
