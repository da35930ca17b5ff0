package hetzner

import (
	"context"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// task is the work behind an action. Only backend runs with the Cloud unlocked; any of the three may be nil.
type task struct {
	command string
	locks   []int64 // the resources that refuse other actions meanwhile
	backend func(context.Context) error
	done    func()
	failed  func()
}

func (c *Cloud) checkUnlocked(ids ...int64) *apiError {
	for _, id := range ids {
		if c.locked[id] {
			return fail("locked", "the resource is locked by another action")
		}
	}
	return nil
}

// start begins an action and returns the reply that announces it.
func (c *Cloud) start(req call, t task) (object, *apiError) {
	if failure := c.checkUnlocked(t.locks...); failure != nil {
		return nil, failure
	}
	action := c.newAction(t.command)
	c.run(action, t, req.fault.ActionCode)
	return object{"action": action}, nil
}

// run does a task in the background, and fails it with the injected code if there is one.
func (c *Cloud) run(action *schema.Action, t task, injected string) {
	for _, id := range t.locks {
		c.locked[id] = true
	}
	c.work.Go(func() {
		failure := c.perform(t, injected)
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, id := range t.locks {
			delete(c.locked, id)
		}
		finish(action, failure)
		if failure == nil && t.done != nil {
			t.done()
		}
		if failure != nil && t.failed != nil {
			t.failed()
		}
	})
}

func (c *Cloud) perform(t task, injected string) *schema.ActionError {
	select {
	case <-time.After(c.opts.ActionTime):
	case <-c.ctx.Done():
		injected = "maintenance"
	}
	if injected != "" {
		return &schema.ActionError{Code: injected, Message: "injected failure"}
	}
	if t.backend != nil {
		if err := t.backend(c.ctx); err != nil {
			return &schema.ActionError{Code: "action_failed", Message: err.Error()}
		}
	}
	return nil
}

func (c *Cloud) newAction(command string) *schema.Action {
	action := &schema.Action{ID: c.newID(), Command: command, Status: "running", Started: time.Now(), Resources: []schema.ActionResourceReference{}}
	c.actions[action.ID] = action
	return action
}

func finish(action *schema.Action, failure *schema.ActionError) {
	action.Status, action.Progress, action.Finished, action.Error = "success", 100, new(time.Now()), failure
	if failure != nil {
		action.Status = "error"
	}
}

func (c *Cloud) listActions(req call) (object, *apiError) {
	ids := req.URL.Query()["id"]
	if len(ids) == 0 || len(ids) > 25 {
		return nil, invalid("id", "give from 1 to 25 ids")
	}
	found := []*schema.Action{}
	for _, text := range ids {
		if id, err := strconv.ParseInt(text, 10, 64); err == nil && c.actions[id] != nil {
			found = append(found, c.actions[id])
		}
	}
	return object{"actions": found}, nil
}
