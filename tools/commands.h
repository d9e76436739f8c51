/* The commands of `odradek`. main.c lists them in the order of the help. */
#pragma once
#include "tools/cli/command.h"

extern const struct command local_command, ready_command, check_command;
extern const struct command status_command, watch_command, explain_command, verify_command;
extern const struct command zk_tree_command, zk_ls_command, zk_get_command;
extern const struct command zk_secure_command, zk_unsecure_command;
extern const struct command user_list_command, user_set_command, user_delete_command;
extern const struct command topic_create_command, topic_list_command, topic_describe_command;
extern const struct command topic_alter_command, topic_delete_command;
extern const struct command group_list_command, group_describe_command, group_reset_command;
extern const struct command txn_list_command, txn_describe_command, txn_abort_command;
extern const struct command acl_list_command, acl_allow_command, acl_deny_command;
extern const struct command acl_remove_command;
extern const struct command elect_command;
extern const struct command reassign_drain_command, reassign_rebalance_command;
extern const struct command reassign_progress_command, reassign_cancel_command;
extern const struct command manual_command, completion_command;
extern const struct command dump_command, ui_command, settings_command;
