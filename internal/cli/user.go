package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// become changes to a user and a group, each given by name or number. Either may be empty.
func become(userName, groupName string) error {
	var account *user.User
	if userName != "" {
		var err error
		if account, err = lookUpUser(userName); err != nil {
			return err
		}
		groupName = cmp.Or(groupName, account.Gid)
	}
	if groupName == "" {
		return nil
	}
	gid, err := lookUpGroup(groupName)
	if err != nil {
		return err
	}
	if err := switchTo(account, gid); err != nil {
		return fmt.Errorf("cannot change user or group: %w", err)
	}
	return nil
}

func lookUpUser(name string) (*user.User, error) {
	account, err := user.Lookup(name)
	if err == nil {
		return account, nil
	}
	account, _ = user.LookupId(name)
	if account == nil {
		return nil, err
	}
	return account, nil
}

func lookUpGroup(name string) (int, error) {
	if group, err := user.LookupGroup(name); err == nil {
		name = group.Gid
	}
	gid, err := strconv.Atoi(name)
	if err != nil {
		return 0, fmt.Errorf("there is no group %s", name)
	}
	return gid, nil
}

// switchTo sets the groups first, while it still may. Without an account, the user stays.
func switchTo(account *user.User, gid int) error {
	if os.Geteuid() == 0 {
		if err := syscall.Setgroups(append(groupsOf(account), gid)); err != nil {
			return err
		}
	}
	if err := syscall.Setgid(gid); err != nil || account == nil {
		return err
	}
	uid, _ := strconv.Atoi(account.Uid)                                    // on Unix, ids are numbers
	return cmp.Or(syscall.Setuid(uid), os.Setenv("HOME", account.HomeDir)) // the state folder may lie in it
}

func groupsOf(account *user.User) (gids []int) {
	if account == nil {
		return nil
	}
	ids, _ := account.GroupIds() // without them it has its main group only
	for _, id := range ids {
		gid, _ := strconv.Atoi(id)
		gids = append(gids, gid)
	}
	return gids
}
