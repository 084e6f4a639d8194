package hardware

import (
	"cmp"

	"commlab/internal/sim"
	"commlab/nic"
)

// TransferOwner follows a Transfer at both of its ends.
type TransferOwner interface {
	// Leaving runs on the sending node, once it is known when the last byte leaves.
	Leaving(at sim.Time)
	// Landed runs on the receiving node for each fragment; last says that all are there.
	Landed(fragment *nic.Packet, last bool)
}

// Transfer is a long message's data on its way. Each fragment joins the queue when
// the one before has left, so the fragments of several messages take turns.
type Transfer struct {
	route Route
	owner TransferOwner
	size  int64
	sent  int64 // kept by the sending node
	got   int64 // kept by the receiving node
	first *nic.Packet
}

// Start sends size bytes at a time not before now. The caller lends it a packet for the first fragment.
func (t *Transfer) Start(route Route, size int64, at sim.Time, first *nic.Packet, owner TransferOwner) {
	t.route, t.owner, t.size, t.first = route, owner, size, first
	if node := route.cluster.NodeOf(route.from); at > node.Now() {
		node.At(at, (*nextFragment)(t))
		return
	}
	t.send()
}

// nextFragment is the sending node's event. It is no Transfer, whose prefetching reads the receiver's memory.
type nextFragment Transfer

func (n *nextFragment) Fire() { (*Transfer)(n).send() }

// send sends the next fragment, or one on each NIC if the message is striped.
func (t *Transfer) send() {
	r := t.route
	if r.GPUs != 0 {
		t.startOnGPU()
		return
	}
	config, node := &r.cluster.config, r.cluster.NodeOf(r.from)
	var left sim.Time
	packets := 0 // that the NICs are given
	if r.Path != Network {
		offset := t.sent
		_, left = r.copy(t.cut(config.Memory.piece(t.size)), node.Now(), offset, t.size)
	} else {
		nics, stripes := r.nics(), r.stripes(t.size)
		for stripe := range stripes {
			if stripes > 1 {
				nics.Rail, nics.ToRail = uint8(stripe), uint8(stripe)
			}
			offset, evenShare := t.sent, (t.size-t.sent+stripes-stripe-1)/(stripes-stripe)
			if offset < t.size || t.size == 0 {
				left = max(left, nics.SendData(t.cut(min(cmp.Or(config.NIC.Fragment, t.size), evenShare)), offset, t.size))
				packets++
			}
		}
	}
	if t.sent < t.size {
		node.At(left, (*nextFragment)(t))
		return
	}
	node.WhenLeft(packets, left, t.owner)
}

// cut makes the next packet, of at most so many bytes.
func (t *Transfer) cut(bytes int64) *nic.Packet {
	p := t.first
	if t.sent > 0 {
		p = new(nic.Packet)
	}
	*p = nic.Packet{Receiver: t, Kind: nic.Data, Bytes: min(bytes, t.size-t.sent)}
	t.sent += p.Bytes
	return p
}

// Size implements nic.LongMessage.
func (t *Transfer) Size() int64 { return t.size }

// Arrived implements nic.Receiver.
func (t *Transfer) Arrived(p *nic.Packet) {
	t.got += p.Bytes
	// The turns that copies take within a node are no business of the owner's.
	if last := t.got == t.size; last || t.route.Path == Network {
		t.owner.Landed(p, last)
	}
}
