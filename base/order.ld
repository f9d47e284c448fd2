/* base/order.ld - puts together what starting a box touches. `./dev order` writes this file.
 * Linux maps a file 64 KiB at a time, so a function that runs brings its neighbours in, and each
 * such page has a price at the start and at the end. A name that is missing here, or matches
 * nothing, costs only that. */
SECTIONS
{
	.text.start : {
		*crt*.o(.text*) *(.text.startup.*)
		*libc.a:_exit.o(.text*) *libc.a:_itoa.o(.text*) *libc.a:access.o(.text*)
		*libc.a:allocrtsig.o(.text*) *libc.a:atexit.o(.text*) *libc.a:basename.o(.text*)
		*libc.a:brk.o(.text*) *libc.a:bsd-_setjmp.o(.text*) *libc.a:cancellation.o(.text*)
		*libc.a:clock_gettime.o(.text*) *libc.a:clone-internal.o(.text*)
		*libc.a:clone.o(.text*) *libc.a:clone3.o(.text*) *libc.a:close.o(.text*)
		*libc.a:close_nocancel.o(.text*) *libc.a:closedir.o(.text*)
		*libc.a:ctype-info.o(.text*) *libc.a:cxa_atexit.o(.text*) *libc.a:dl-debug.o(.text*)
		*libc.a:dl-early_allocate.o(.text*) *libc.a:dl-find_object.o(.text*)
		*libc.a:dl-load.o(.text*) *libc.a:dl-lookup.o(.text*) *libc.a:dl-object.o(.text*)
		*libc.a:dl-origin.o(.text*) *libc.a:dl-reloc-static-pie.o(.text*)
		*libc.a:dl-reloc.o(.text*) *libc.a:dl-setup_hash.o(.text*)
		*libc.a:dl-support.o(.text*) *libc.a:dl-tls.o(.text*)
		*libc.a:dl-tls_init_tp.o(.text*) *libc.a:dl-tunables.o(.text*)
		*libc.a:dup2.o(.text*) *libc.a:elision-conf.o(.text*)
		*libc.a:epoll_create1.o(.text*) *libc.a:epoll_ctl.o(.text*)
		*libc.a:epoll_wait.o(.text*) *libc.a:errname.o(.text*) *libc.a:errno-loc.o(.text*)
		*libc.a:execve.o(.text*) *libc.a:exit.o(.text*) *libc.a:fchmod.o(.text*)
		*libc.a:fcntl64.o(.text*) *libc.a:fcntl_nocancel.o(.text*) *libc.a:ferror.o(.text*)
		*libc.a:fileops.o(.text*) *libc.a:flock.o(.text*) *libc.a:fstat64.o(.text*)
		*libc.a:fstatat64.o(.text*) *libc.a:ftruncate64.o(.text*) *libc.a:genops.o(.text*)
		*libc.a:getauxval.o(.text*) *libc.a:getcpu.o(.text*) *libc.a:getcwd.o(.text*)
		*libc.a:getdents64.o(.text*) *libc.a:getegid.o(.text*) *libc.a:getenv.o(.text*)
		*libc.a:geteuid.o(.text*) *libc.a:getgroups.o(.text*) *libc.a:getpagesize.o(.text*)
		*libc.a:getpgrp.o(.text*) *libc.a:getpid.o(.text*) *libc.a:getrandom.o(.text*)
		*libc.a:getrlimit64.o(.text*) *libc.a:inet_ntop.o(.text*)
		*libc.a:init-first.o(.text*) *libc.a:init-misc.o(.text*) *libc.a:ioctl.o(.text*)
		*libc.a:iofflush.o(.text*) *libc.a:iovsprintf.o(.text*) *libc.a:isatty.o(.text*)
		*libc.a:kill.o(.text*) *libc.a:libc-cleanup.o(.text*) *libc.a:libc-start.o(.text*)
		*libc.a:libc-tls.o(.text*) *libc.a:libc_early_init.o(.text*)
		*libc.a:libc_sigaction.o(.text*) *libc.a:lseek64.o(.text*) *libc.a:lstat64.o(.text*)
		*libc.a:madvise.o(.text*) *libc.a:malloc.o(.text*) *libc.a:memchr-evex.o(.text*)
		*libc.a:memchr.o(.text*) *libc.a:memcmp-evex-movbe.o(.text*)
		*libc.a:memcmp.o(.text*) *libc.a:memcpy.o(.text*) *libc.a:memfd_create.o(.text*)
		*libc.a:memmem.o(.text*) *libc.a:memmove-avx512-unaligned-erms.o(.text*)
		*libc.a:memmove.o(.text*) *libc.a:mempcpy.o(.text*) *libc.a:memrchr-evex.o(.text*)
		*libc.a:memrchr.o(.text*) *libc.a:memset-avx512-unaligned-erms.o(.text*)
		*libc.a:memset.o(.text*) *libc.a:mmap64.o(.text*) *libc.a:mprotect.o(.text*)
		*libc.a:msort.o(.text*) *libc.a:munmap.o(.text*) *libc.a:nptl-stack.o(.text*)
		*libc.a:open64.o(.text*) *libc.a:open64_nocancel.o(.text*)
		*libc.a:openat64.o(.text*) *libc.a:opendir.o(.text*) *libc.a:pipe2.o(.text*)
		*libc.a:poll.o(.text*) *libc.a:prctl.o(.text*) *libc.a:pread64.o(.text*)
		*libc.a:process_vm_readv.o(.text*) *libc.a:process_vm_writev.o(.text*)
		*libc.a:pthread_attr_destroy.o(.text*) *libc.a:pthread_attr_init.o(.text*)
		*libc.a:pthread_attr_setdetachstate.o(.text*)
		*libc.a:pthread_attr_setstacksize.o(.text*) *libc.a:pthread_create.o(.text*)
		*libc.a:pthread_mutex_conf.o(.text*) *libc.a:pthread_mutex_lock.o(.text*)
		*libc.a:pthread_mutex_unlock.o(.text*) *libc.a:pthread_sigmask.o(.text*)
		*libc.a:rawmemchr.o(.text*) *libc.a:read.o(.text*) *libc.a:readdir64.o(.text*)
		*libc.a:readlink.o(.text*) *libc.a:readlinkat.o(.text*)
		*libc.a:reallocarray.o(.text*) *libc.a:recvmsg.o(.text*) *libc.a:sbrk.o(.text*)
		*libc.a:sched_cpucount.o(.text*) *libc.a:sched_getaffinity.o(.text*)
		*libc.a:sched_getcpu.o(.text*) *libc.a:sched_setaffinity.o(.text*)
		*libc.a:sched_yield.o(.text*) *libc.a:sendmsg.o(.text*) *libc.a:setjmp.o(.text*)
		*libc.a:setrlimit64.o(.text*) *libc.a:setsid.o(.text*) *libc.a:sigaction.o(.text*)
		*libc.a:sigaddset.o(.text*) *libc.a:sigempty.o(.text*) *libc.a:sigfillset.o(.text*)
		*libc.a:sigjmp.o(.text*) *libc.a:signal.o(.text*) *libc.a:signalfd.o(.text*)
		*libc.a:sigprocmask.o(.text*) *libc.a:snprintf.o(.text*)
		*libc.a:socketpair.o(.text*) *libc.a:sprintf.o(.text*) *libc.a:stat64.o(.text*)
		*libc.a:stpcpy-evex.o(.text*) *libc.a:stpcpy.o(.text*) *libc.a:strcasecmp.o(.text*)
		*libc.a:strcasecmp_l.o(.text*) *libc.a:strcat.o(.text*)
		*libc.a:strchr-evex.o(.text*) *libc.a:strchr.o(.text*)
		*libc.a:strchrnul-evex.o(.text*) *libc.a:strchrnul.o(.text*)
		*libc.a:strcmp-evex.o(.text*) *libc.a:strcmp.o(.text*) *libc.a:strcpy-evex.o(.text*)
		*libc.a:strcpy.o(.text*) *libc.a:strcspn-sse4.o(.text*) *libc.a:strcspn.o(.text*)
		*libc.a:strdup.o(.text*) *libc.a:strerrorname_np.o(.text*)
		*libc.a:strlen-evex.o(.text*) *libc.a:strlen.o(.text*) *libc.a:strncase.o(.text*)
		*libc.a:strncase_l-evex.o(.text*) *libc.a:strncase_l.o(.text*)
		*libc.a:strncmp-evex.o(.text*) *libc.a:strncmp.o(.text*) *libc.a:strncpy.o(.text*)
		*libc.a:strnlen-evex.o(.text*) *libc.a:strnlen.o(.text*) *libc.a:strops.o(.text*)
		*libc.a:strpbrk.o(.text*) *libc.a:strrchr-evex.o(.text*) *libc.a:strrchr.o(.text*)
		*libc.a:strsep.o(.text*) *libc.a:strspn-generic.o(.text*)
		*libc.a:strspn-sse4.o(.text*) *libc.a:strspn.o(.text*)
		*libc.a:strstr-avx512.o(.text*) *libc.a:strstr.o(.text*) *libc.a:strtok_r.o(.text*)
		*libc.a:strtol.o(.text*) *libc.a:strtol_l.o(.text*) *libc.a:strtoul.o(.text*)
		*libc.a:strtoul_l.o(.text*) *libc.a:syscall.o(.text*) *libc.a:sysinfo.o(.text*)
		*libc.a:tcgetattr.o(.text*) *libc.a:timerfd_create.o(.text*) *libc.a:umask.o(.text*)
		*libc.a:unlinkat.o(.text*) *libc.a:vasprintf.o(.text*) *libc.a:vfork.o(.text*)
		*libc.a:vfprintf-internal.o(.text*) *libc.a:vsnprintf.o(.text*)
		*libc.a:wait4.o(.text*) *libc.a:waitid.o(.text*) *libc.a:waitpid.o(.text*)
		*libc.a:wcscpy.o(.text*) *libc.a:wcslen.o(.text*) *libc.a:wcsnlen.o(.text*)
		*libc.a:wmemchr.o(.text*) *libc.a:wmemcmp.o(.text*) *libc.a:wmemset.o(.text*)
		*libc.a:write.o(.text*) *libgcc_eh.a:unwind-dw2-fde-dip.o(.text*)
		*(
			.text._dl_get_origin .text.access_at .text.account_find
			.text.account_home_folder .text.add_absolute_name.isra.0 .text.add_all
			.text.add_attribute .text.add_error .text.add_exec .text.add_exit
			.text.add_manager .text.add_name .text.add_pointers .text.add_prefix
			.text.add_quoted .text.add_system .text.add_system_folder .text.adopt
			.text.agents_add_directives .text.agents_adjust_command
			.text.agents_announce .text.agents_choose .text.agents_furnish
			.text.ahead_note .text.alarm_clear .text.alias_add .text.alias_find
			.text.alloc_array .text.alloc_bytes .text.alloc_copy .text.alloc_zeroed
			.text.answer_after_open .text.answers_revoke .text.append
			.text.applier_check .text.applier_finish .text.applier_start
			.text.audit_exec .text.audit_exit .text.audit_failure .text.audit_missed
			.text.audit_name .text.audit_start .text.base_close
			.text.base_finish_opening .text.bases_free .text.bases_new
			.text.beneath_free .text.boot_pack .text.boot_unpack .text.box_from_close
			.text.box_from_open .text.box_open_for_one_run .text.box_remove
			.text.box_rules_keep .text.box_rules_parse .text.box_workspace_for_run
			.text.bridge_finish .text.broker_after_poll .text.broker_before_poll
			.text.broker_finish .text.broker_prepare .text.broker_start .text.build_tree
			.text.cache_find .text.cache_folder .text.cached_fd_close
			.text.cached_fd_set .text.cached_fd_set_precious .text.cached_fd_use
			.text.call_drop_waits .text.call_end .text.call_filter_put
			.text.call_restore_mask .text.call_state .text.can_be_empty
			.text.cgroup_memory_kills .text.cgroup_remove .text.changes_close
			.text.changes_open_lazily .text.check_copies .text.choose_mask
			.text.clone_consent .text.clone_settle .text.close_all_now
			.text.close_all_on_exec .text.close_marked .text.command_exited
			.text.command_inherit_limits .text.command_run .text.command_start
			.text.commands_init .text.compare_paths .text.config_folder .text.consider
			.text.consider_top .text.context_allocate .text.context_alone
			.text.context_answer_ring .text.context_at .text.context_cheap_bytes
			.text.context_clone .text.context_copy_in .text.context_copy_out
			.text.context_delegation .text.context_end_with_map .text.context_identify
			.text.context_new .text.context_post_reply .text.context_release
			.text.context_resume .text.context_run_orders .text.context_set_regs
			.text.context_set_result .text.context_space .text.context_take_request
			.text.copy .text.copy_by_host.isra.0 .text.copy_out
			.text.copy_string_from_guest .text.copy_to_guest .text.creds_copy
			.text.creds_new .text.creds_put .text.creds_set_groups .text.current_folder
			.text.delegate_after_mmap .text.delegate_after_open .text.delegation_recall
			.text.delegation_recall.part.0 .text.dentry_fetch .text.dentry_find
			.text.dentry_new .text.dentry_new_uncached .text.dentry_release
			.text.dequeue .text.destroy .text.devfs_new .text.device_open
			.text.devpts_get .text.diagnostics_convert .text.dispatch
			.text.dnotify_file_released .text.enqueue .text.enter_program.isra.0
			.text.entry_find .text.environment_free .text.environment_pass_defaults
			.text.environment_set .text.epoll_file_released .text.exec_begin
			.text.execute_sentry .text.extend_git_file .text.fd_close .text.fd_get
			.text.fd_install .text.fd_install_at .text.fd_lowest_free
			.text.fd_table_close_on_exec .text.fd_table_new .text.fd_table_peek
			.text.fd_table_put .text.fd_table_shared .text.fields_of
			.text.fifo_open_parked .text.file_get .text.file_is_plain .text.file_new
			.text.file_put .text.file_read_at .text.file_read_whole .text.file_readable
			.text.file_time_now .text.file_try_read .text.file_writable
			.text.files_exhausted .text.filesystem_new_dev .text.fill_auxv.isra.0
			.text.fill_slot .text.find_entry .text.find_name .text.find_origin
			.text.find_watched .text.find_window .text.flow_drain .text.flow_end
			.text.flow_fill .text.flow_poll .text.flush .text.folder_is_at
			.text.folder_open_or_make .text.folders_revoke .text.frame_free
			.text.free_entries .text.from_begin .text.from_find .text.from_open
			.text.fs_context_copy .text.fs_context_new .text.fs_context_put .text.fstat
			.text.futex_note_thread_end .text.futex_wake_after_unlock .text.get_strings
			.text.git_identity_format .text.git_identity_free .text.git_identity_read
			.text.git_identity_read_global .text.graft .text.grant .text.group_found
			.text.group_free_if_empty .text.group_join .text.handover_receive
			.text.handover_send .text.hash_bytes .text.helper_find .text.helper_require
			.text.hidden_find .text.hidden_report .text.hiding_apply .text.home_folder
			.text.host_facts_gather .text.host_pipe_file .text.host_pipe_release
			.text.host_poll .text.host_watch_start .text.host_watch_stop
			.text.image_free .text.image_headers_address .text.image_interpreter
			.text.image_map_segment .text.image_read .text.image_segment
			.text.images_place .text.ino_made_up .text.ino_of_host .text.inode_get
			.text.inode_init .text.inode_new .text.inode_of_lower .text.inode_of_node
			.text.inode_permission .text.inode_put .text.inode_refresh
			.text.inode_revalidate .text.inode_update .text.intake_drain
			.text.io_counts_add .text.io_local .text.io_read_host .text.is_fit
			.text.is_new_child_process .text.is_one_of .text.is_own .text.is_template
			.text.jail_confine_calls .text.jail_confine_files .text.joins_finish
			.text.joins_running .text.journal_finish .text.keep_box
			.text.keep_template_busy .text.keeper_after_poll .text.keeper_before_poll
			.text.keeper_box_ended .text.keeper_finish .text.keeper_start
			.text.kernel_lock .text.kernel_unlock .text.landlock_allow
			.text.landlock_begin .text.landlock_check .text.landlock_enforce
			.text.lane_cache_close .text.lane_cache_open .text.lane_cache_tick
			.text.lane_cache_timeout .text.lease_file_released .text.lease_of .text.lend
			.text.let_go .text.limit_is_set .text.limit_value .text.limits_after_poll
			.text.limits_before_poll .text.limits_enter .text.limits_finish
			.text.limits_init .text.limits_on_birth .text.limits_prepare
			.text.limits_report .text.limits_start .text.limits_want_cgroup
			.text.line_begin .text.line_end .text.line_errno .text.line_key
			.text.line_number .text.line_seconds .text.line_string .text.line_strings
			.text.load .text.loan_take .text.loans_end .text.loans_order_closing
			.text.locks_descriptor_closed .text.locks_file_released .text.loop_init
			.text.loop_run .text.loop_turn .text.lower_attr .text.lower_audit_open
			.text.lower_closed .text.lower_fd .text.lower_find_owner .text.lower_fresh
			.text.lower_get .text.lower_gid_mapped .text.lower_layer_init
			.text.lower_lookup .text.lower_new .text.lower_opened .text.lower_prepare
			.text.lower_put .text.lower_read_link .text.lower_refresh
			.text.lower_screen_content .text.lower_screen_name .text.lower_stamp
			.text.lower_uid_mapped .text.lower_walk .text.main .text.make_channel
			.text.make_room .text.map_destroy .text.map_expect .text.map_insert
			.text.map_match .text.map_remove .text.map_source_new_id .text.map_step
			.text.mask_read .text.mask_text .text.may_show .text.measure .text.meet
			.text.meet_view .text.memory_copy .text.memory_map_file .text.memory_put
			.text.message_receive .text.message_send .text.mount_new .text.mounts_build
			.text.mounts_finish .text.mounts_honour_set_id .text.names_free
			.text.names_secret .text.net_stack_new .text.network_read_proxies
			.text.next_line.isra.0 .text.node_add .text.node_drop_buffer .text.node_free
			.text.node_get .text.node_ino .text.node_new .text.node_record_size
			.text.node_set_origin .text.notices_waiting .text.notifier_of .text.open_as
			.text.open_existing .text.open_file .text.open_host .text.open_how_check
			.text.open_how_of .text.open_in_folder .text.open_locked .text.open_path
			.text.open_program .text.open_store .text.open_throwaway .text.options_next
			.text.order_add .text.order_clone .text.order_empty_space
			.text.order_fpu_reset .text.order_map .text.order_set_fs_base
			.text.order_wipe .text.order_write .text.order_zero .text.orders_cancel
			.text.overlay_close .text.overlay_file_release .text.overlay_lookup
			.text.overlay_map .text.overlay_new .text.overlay_open .text.overlay_read
			.text.overlay_read_ahead .text.overlay_read_link .text.overlay_refresh
			.text.packet_receive .text.packet_send .text.parse_file .text.path_anonymous
			.text.path_canonical .text.path_describe .text.path_enter_mounts
			.text.path_from_environment .text.path_get .text.path_inode
			.text.path_is_anonymous .text.path_is_kernel_made .text.path_join
			.text.path_parent .text.path_put .text.path_within .text.pid_allocate
			.text.place_child .text.platform_kind .text.platform_layout
			.text.platform_reserves .text.platform_spawn .text.platform_start
			.text.platform_stop .text.policy_apply .text.policy_file_read
			.text.policy_read_files .text.prepare .text.prepare.part.0
			.text.presets_apply .text.privileges_drop .text.probe .text.probe_entry
			.text.process_cpu_time .text.process_get .text.process_kill
			.text.process_kill.part.0 .text.process_new .text.process_timers_exec
			.text.processors_suffice .text.procfs_new .text.program_folder
			.text.program_free .text.program_open .text.program_path_get
			.text.progress_free .text.ptrace_note_end .text.ptrace_note_exec .text.put
			.text.put_strings .text.random_bytes .text.random_pages .text.raw_active
			.text.raw_leave .text.read_entry .text.read_file .text.read_host
			.text.receive .text.receive_one .text.receive_packet .text.recheck
			.text.record_drain.part.0 .text.record_file_of_box .text.record_finish
			.text.record_flush .text.record_prepare .text.record_start .text.record_tick
			.text.record_timeout .text.relay_after_poll .text.relay_before_poll
			.text.relay_drain_helper_errors .text.relay_finish .text.relay_prepare
			.text.relay_reserve_streams .text.relay_start .text.release_lock
			.text.release_notices .text.renew .text.renewals_fd .text.report_failure
			.text.request_parse .text.request_resolve .text.resolver_add_files
			.text.review_after_run .text.revoke_answers_before .text.rights_to
			.text.robust_release_begin .text.root_open .text.root_pids
			.text.ruling.isra.0 .text.run_in_box .text.run_init .text.sampler_free
			.text.sampler_start .text.scratch_sweep .text.screen_close
			.text.screen_examine .text.screen_free .text.screen_free_indexes
			.text.screen_free_links .text.screen_minds .text.screen_name
			.text.secrets_finish .text.secrets_furnish .text.secrets_load
			.text.secrets_set_variables .text.sentry_await_boot .text.sentry_destroy
			.text.sentry_load .text.sentry_main .text.sentry_spawn .text.sentry_unload
			.text.serve_round.constprop.0 .text.set_stat .text.settle_terminal
			.text.shm_inherit .text.show_diagnostics.constprop.0 .text.shut_down
			.text.sigio_file_released .text.signal_actions_copy
			.text.signal_actions_reset .text.signal_queue_clear .text.signal_take
			.text.signals_act .text.signals_hand_over .text.signals_ignored
			.text.signals_release .text.signals_take .text.slots_init
			.text.space_cpu_time .text.space_kill .text.space_tell_end
			.text.spare_awaits_consent .text.spare_give_back .text.spare_take
			.text.spawn_stub .text.stack_build .text.stand_in_waits .text.start
			.text.start_elsewhere .text.start_thread .text.stat_encode
			.text.state_folder .text.state_path .text.status_of_exit .text.stdio_attach
			.text.stdio_finish .text.store_close .text.store_fetch_covering
			.text.store_find .text.store_find_origin .text.store_free .text.store_hold
			.text.store_open .text.store_root .text.store_stamp_equal
			.text.store_stamp_of .text.store_walk_fetched .text.stream_file
			.text.stream_open .text.streams_prepare .text.string_copy
			.text.string_format .text.strings_add .text.sys_access .text.sys_arch_prctl
			.text.sys_brk .text.sys_exit_group .text.sys_mmap .text.sys_openat
			.text.sys_prlimit64 .text.sys_set_robust_list .text.sys_set_tid_address
			.text.sysfs_new .text.take_message.constprop.0 .text.take_result
			.text.task_adopt_call .text.task_creds .text.task_exit .text.task_files
			.text.task_free .text.task_fs .text.task_may_unshare_files .text.task_new
			.text.task_on_event .text.task_pgid .text.task_pid .text.task_return
			.text.task_rlimit .text.task_run_call .text.task_set_creds
			.text.task_signal_pending .text.task_step .text.task_tid
			.text.task_unshare_files .text.task_unwatched .text.template_prepare
			.text.template_reported .text.template_started .text.text_add
			.text.text_add_string .text.text_free .text.text_printf .text.timer_stop
			.text.tmpfs_add .text.tmpfs_lookup .text.tmpfs_new .text.toolchains_add
			.text.track_of .text.trail_add .text.trail_repeats .text.trail_start
			.text.tree_new .text.trust_add_files .text.trust_set_variables
			.text.try_host .text.usage_expect .text.usage_free .text.use_rewritten_text
			.text.vfork_release .text.vfork_withdraw .text.vfs_chdir .text.vfs_lookup
			.text.vfs_lookup_as .text.vfs_mount .text.vfs_open .text.vfs_open_exec
			.text.vfs_open_how .text.view_build .text.view_clear .text.view_cover
			.text.view_file .text.view_finish .text.view_folder .text.view_free
			.text.view_graft .text.view_has_under .text.view_hide .text.view_link
			.text.view_merge .text.view_open .text.view_resolve .text.view_shows
			.text.walk_finish .text.walk_lookup .text.walk_start .text.walk_step
			.text.walk_to_end .text.walk_to_last .text.watches_close .text.work_cancel
			.text.work_queue .text.worker_attach .text.workers_init
			.text.workspace_folder .text.workspace_objection .text.worktree_find
			.text.write_to .text.writer_add_sink .text.writer_begin .text.writer_end
			.text.writer_flush .text.writer_free .text.writer_pending .text.writer_start
			.text.writer_summarize
		)

		/* What a kept box and empty caches add. */
		*libc.a:_Fork.o(.text*) *libc.a:bind.o(.text*) *libc.a:chmod.o(.text*)
		*libc.a:close_range.o(.text*) *libc.a:connect.o(.text*) *libc.a:dirfd.o(.text*)
		*libc.a:fchdir.o(.text*) *libc.a:fork.o(.text*) *libc.a:getdtsz.o(.text*)
		*libc.a:getppid.o(.text*) *libc.a:listen.o(.text*) *libc.a:mkdir.o(.text*)
		*libc.a:mkdirat.o(.text*) *libc.a:pthread_setcancelstate.o(.text*)
		*libc.a:register-atfork.o(.text*) *libc.a:renameat.o(.text*)
		*libc.a:sigdelset.o(.text*) *libc.a:sigtimedwait.o(.text*)
		*libc.a:sigwaitinfo.o(.text*) *libc.a:socket.o(.text*) *libc.a:spawn.o(.text*)
		*libc.a:spawn_faction_addclosefrom.o(.text*) *libc.a:spawn_faction_adddup2.o(.text*)
		*libc.a:spawn_faction_addfchdir.o(.text*) *libc.a:spawn_faction_addopen.o(.text*)
		*libc.a:spawn_faction_destroy.o(.text*) *libc.a:spawn_faction_init.o(.text*)
		*libc.a:spawn_valid_fd.o(.text*) *libc.a:spawnattr_destroy.o(.text*)
		*libc.a:spawnattr_init.o(.text*) *libc.a:spawnattr_setdefault.o(.text*)
		*libc.a:spawnattr_setflags.o(.text*) *libc.a:spawnattr_setsigmask.o(.text*)
		*libc.a:spawni.o(.text*) *libc.a:sync_file_range.o(.text*) *libc.a:sysconf.o(.text*)
		*libc.a:unlink.o(.text*) *libgcc.a:_divdi3.o(.text*) *libxxhash.a:xxhash.o(.text*)
		*(
			.text.address_in.constprop.0 .text.begin_box .text.box_default_name
			.text.box_folder .text.box_from_load .text.box_name_for_run
			.text.box_open_unless_running .text.box_rules_load .text.check_sound
			.text.clients_accept .text.clients_close .text.clients_listen
			.text.close_descriptors .text.commands_box_ended .text.commands_finish
			.text.commands_tick .text.compaction_due .text.compare_ints
			.text.denials_restore .text.field_add .text.helper_spawn
			.text.keeper_is_spent .text.keeper_listen .text.lane_cache_request
			.text.lock_patiently .text.open_box .text.read_note .text.read_state
			.text.recall .text.record_drain .text.remove_folder .text.review_before_run
			.text.root_keep .text.same_system .text.scratch_make .text.scratch_path
			.text.sentry_has_died .text.session_connect .text.session_socket_connect
			.text.session_socket_listen .text.spare_sweep .text.stand_in_signal
			.text.stand_in_start .text.start_batch .text.terms_add
			.text.terms_add_policy .text.tree_remove .text.want_rewrite
			.text.watch_start .text.watch_stop .text.watches_fd
		)
	}
}
INSERT BEFORE .text;

/* Among the small variables, each buffer would put the next of them on another page. */
SECTIONS
{
	.bss.large : {
		*(
			.bss.bounce .bss.buffer.0 .bss.buffer.1 .bss.buffers.1 .bss.chunk.0
			.bss.contexts .bss.descriptors .bss.entries.0 .bss.groups.0 .bss.in
			.bss.jobs .bss.loans .bss.packet .bss.recent.0 .bss.records.0 .bss.request.2
			.bss.streams .bss.terminals .bss.text.0 .bss.tracks .bss.workers
			.bss.zeros.0
		)
	}
}
INSERT AFTER .bss;

/* Tables, mostly for other locales than C and for floating point. */
SECTIONS
{
	.rodata.cold : {
		*libc.a:C-ctype.o(.rodata*) *libc.a:fpioconst.o(.rodata*)
	}
}
INSERT AFTER .gcc_except_table;
