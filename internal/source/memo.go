package source

import (
	"sync"
	"unique"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	memoGeneration = 6 << 20 // bytes; a memo holds two generations
	memoOverhead   = 160     // bytes that an item costs beside its data
	memoLargest    = 2 << 20
)

// memo keeps recently used objects in memory. What is not used for a whole generation is dropped.
type memo struct {
	mu         sync.Mutex
	young, old map[memoKey]memoItem
	youngSize  int
}

type memoKey struct {
	repo   unique.Handle[string] // so that knowing an id opens nothing of another repo's
	id     plumbing.Hash         // of the object, or with an offset of its pack
	offset int64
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
	if m.young == nil || m.youngSize+item.size > memoGeneration {
		m.old, m.young, m.youngSize = m.young, map[memoKey]memoItem{}, 0
	}
	m.young[key] = item
	m.youngSize += item.size
}
