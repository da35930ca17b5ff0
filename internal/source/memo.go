package source

import (
	"sync"
	"time"
	"unique"
	"weak"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	memoGeneration = 6 << 20 // bytes; a memo holds two generations
	memoOverhead   = 160     // bytes that an item costs beside its data
	memoLargest    = 2 << 20
	memoLifetime   = 2 * time.Minute // of a generation, so that an idle server holds nothing
)

// memo keeps recently used objects in memory. What is not used for a whole generation is dropped.
type memo struct {
	mu         sync.Mutex
	young, old map[memoKey]memoItem
	youngSize  int
	aging      *time.Timer
}

type memoKey struct {
	repo    unique.Handle[string] // so that knowing an id opens nothing of another repo's
	id      plumbing.Hash         // of an object, or of the pack that holds it at offset
	offset  int64
	decoded bool
}

type memoItem struct {
	value any
	size  int
}

func (m *memo) get(key memoKey) any {
	m.mu.Lock()
	defer m.mu.Unlock()
	item, found := m.young[key]
	if !found {
		if item, found = m.old[key]; found {
			m.add(key, item)
		}
	}
	return item.value
}

func (m *memo) put(key memoKey, value any, size int) {
	if size <= memoLargest {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.add(key, memoItem{value, size + memoOverhead})
	}
}

func (m *memo) add(key memoKey, item memoItem) {
	if m.youngSize+item.size > memoGeneration {
		m.old, m.young, m.youngSize = m.young, nil, 0
	}
	if m.young == nil {
		m.young = map[memoKey]memoItem{}
	}
	if m.aging == nil {
		m.ageLater()
	}
	m.young[key] = item
	m.youngSize += item.size
}

func (m *memo) ageLater() {
	held := weak.Make(m) // or the timer would keep a memo that its owner has dropped
	m.aging = time.AfterFunc(memoLifetime, func() {
		if m := held.Value(); m != nil {
			m.age()
		}
	})
}

func (m *memo) age() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.old, m.young, m.youngSize, m.aging = m.young, nil, 0, nil
	if m.old != nil {
		m.ageLater()
	}
}

// recent is one repo's share of a memo, whose one bound covers all repos.
type recent struct {
	*memo
	repo unique.Handle[string]
}

func (r recent) keep(key memoKey, kind plumbing.ObjectType, data []byte) stored {
	o := stored{kind: kind, size: int64(len(data)), data: data, shared: true}
	r.put(key, o, cap(data))
	return o
}

func (r recent) decodedKey(id plumbing.Hash) memoKey {
	return memoKey{repo: r.repo, id: id, decoded: true}
}
