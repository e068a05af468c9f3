package dlio

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// ObjectStore returns the key and the value that put the data set in an object store, or "".
func (c *Config) ObjectStore() string { return c.objectStore("dataset.data_folder", c.Dataset.Folder) }

// CheckpointStore is ObjectStore for the checkpoints.
func (c *Config) CheckpointStore() string {
	return c.objectStore("checkpoint.checkpoint_folder", c.Checkpoint.Folder)
}

func (c *Config) objectStore(key, folder string) string {
	switch {
	case c.Storage.Type != "local_fs" && c.Storage.Type != "parallel_fs":
		return fmt.Sprintf("storage.storage_type: %.60s", c.Storage.Type)
	case strings.Contains(c.Storage.Root, "://"):
		return "a URL in storage.storage_root"
	case strings.Contains(folder, "://"):
		return "a URL in " + key
	}
	return ""
}

// DataFolder is where DLIO would keep the data set, or "" if the file names no place.
// An error ends with a remedy.
func (c *Config) DataFolder() (string, error) {
	if store := c.ObjectStore(); store != "" {
		return "", fmt.Errorf("%s: mlior cannot train on an object store; name a mounted folder", store)
	}
	if !c.Has("dataset.data_folder") && !c.Has("storage.storage_root") {
		return "", nil
	}
	folder, err := expand("dataset.data_folder", c.Dataset.Folder)
	if err != nil || c.Storage.Root == "" || filepath.IsAbs(folder) {
		return folder, err
	}
	root, err := expand("storage.storage_root", c.Storage.Root)
	return root + "/" + folder, err // The path is not cleaned, since ".." may follow a link.
}

// CheckpointFolder is where DLIO would save, or "" if the file names no place. An error ends with a remedy.
func (c *Config) CheckpointFolder() (string, error) {
	if store := c.CheckpointStore(); store != "" {
		return "", fmt.Errorf("%s: mlior cannot save to an object store here; name a mounted folder", store)
	}
	return expand("checkpoint.checkpoint_folder", c.Checkpoint.Folder)
}

// expand replaces a leading ~, $NAME, ${NAME} and Hydra's ${oc.env:NAME,DEFAULT}. An empty
// variable counts as unset, since it would turn $SCRATCH/data into /data.
func expand(key, folder string) (_ string, err error) {
	home := ""
	if first, _, _ := strings.Cut(folder, "/"); first == "~" {
		folder = "$HOME" + folder[1:]
	} else if name, found := strings.CutPrefix(first, "~"); found {
		account, err := user.Lookup(name)
		if err != nil {
			return "", fmt.Errorf("%s: no user is named %.60q; write the folder out", key, name)
		}
		home, folder = account.HomeDir, folder[len(first):]
	}
	folder = os.Expand(folder, func(reference string) string {
		variable, fromEnvironment := strings.CutPrefix(reference, "oc.env:")
		name, fallback, _ := strings.Cut(variable, ",")
		value := cmp.Or(os.Getenv(name), strings.Trim(fallback, ` '"`))
		if !fromEnvironment && strings.ContainsAny(name, ".:") {
			err = fmt.Errorf("%s: %.60q is a Hydra reference; write its value instead", key, reference)
		} else if value == "" {
			err = fmt.Errorf("%s: the variable %.60s is not set; set it", key, name)
		}
		return value
	})
	return home + folder, err
}
