package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"golang.org/x/sync/errgroup"
)

const (
	kindContainer = "container"
	kindNetwork   = "network"
	kindVolume    = "volume"
	kindImage     = "image"
)

// object is something that the daemon keeps.
type object struct{ kind, id string }

// list returns the containers, networks and volumes that carry a label and
// that keep accepts, in the order in which they can be removed.
func (d *daemon) list(ctx context.Context, label string, keep func(labels map[string]string) bool) ([]object, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	labelled := filters.NewArgs(filters.Arg("label", label))
	var containers, networks, volumes []object
	var group errgroup.Group
	group.Go(func() error {
		found, err := d.api.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled})
		for _, c := range found {
			if keep(c.Labels) {
				name := c.ID
				if len(c.Names) == 1 {
					name = strings.TrimPrefix(c.Names[0], "/")
				}
				containers = append(containers, object{kindContainer, name})
			}
		}
		return err
	})
	group.Go(func() error {
		found, err := d.api.NetworkList(ctx, network.ListOptions{Filters: labelled})
		for _, n := range found {
			if keep(n.Labels) {
				networks = append(networks, object{kindNetwork, n.Name})
			}
		}
		return err
	})
	group.Go(func() error {
		found, err := d.api.VolumeList(ctx, volume.ListOptions{Filters: labelled})
		for _, v := range found.Volumes {
			if keep(v.Labels) {
				volumes = append(volumes, object{kindVolume, v.Name})
			}
		}
		return err
	})
	err := group.Wait()
	return slices.Concat(containers, networks, volumes), d.explain("list what the lab made", err)
}

// sweep removes all that carries a label.
func (d *daemon) sweep(ctx context.Context, label string) error {
	objects, err := d.list(ctx, label, func(map[string]string) bool { return true })
	if err != nil {
		return err
	}
	return d.removeAll(ctx, objects)
}

// removeAll removes the containers at once, and then all that they used.
func (d *daemon) removeAll(ctx context.Context, objects []object) error {
	var containers, rest []object
	for _, o := range objects {
		if o.kind == kindContainer {
			containers = append(containers, o)
		} else {
			rest = append(rest, o)
		}
	}
	remove := func(o object) error { return d.remove(ctx, o) }
	return errors.Join(inParallel(containers, remove), inParallel(rest, remove))
}

// remove succeeds when the object is gone, whoever removed it.
func (d *daemon) remove(ctx context.Context, o object) error {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	const patience, longestPause = 10 * time.Second, 500 * time.Millisecond
	began := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := d.removeOnce(ctx, o)
		if err == nil || cerrdefs.IsNotFound(err) {
			return nil
		}
		// A container that is exiting, or that another is removing, holds itself and what it used for a moment.
		err = d.explain(fmt.Sprintf("remove the %s %s", o.kind, o.id), err)
		if !isRefusal(err) || o.kind == kindImage || time.Since(began) > patience && !mentions(err, "already in progress") {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

func (d *daemon) removeOnce(ctx context.Context, o object) (err error) {
	switch o.kind {
	case kindContainer:
		err = d.api.ContainerRemove(ctx, o.id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	case kindNetwork:
		err = d.api.NetworkRemove(ctx, o.id)
	case kindVolume:
		err = d.api.VolumeRemove(ctx, o.id, false)
	case kindImage:
		_, err = d.api.ImageRemove(ctx, o.id, image.RemoveOptions{})
	}
	return err
}
