"""First tables"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "github_apps",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("github_id", sa.BigInteger(), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("sealed_key", sa.LargeBinary(), nullable=False),
        sa.Column("sealed_secret", sa.LargeBinary(), nullable=False),
        sa.Column("stale_at", sa.DateTime(), nullable=False),
        sa.Column("surveyed_at", sa.DateTime(), nullable=True),
        sa.Column("trouble", sa.Text(), nullable=False),
        sa.Column("redelivered", sa.BigInteger(), nullable=False),
        sa.Column("holder", sa.Uuid(), nullable=True),
        sa.Column("held_until", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_github_apps")),
    )
    op.create_table(
        "github_deliveries",
        sa.Column("guid", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("installation_id", sa.BigInteger(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=True),
        sa.Column("received_at", sa.DateTime(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("guid", name=op.f("pk_github_deliveries")),
    )
    op.create_index(
        op.f("ix_github_deliveries_due_at"), "github_deliveries", ["due_at"], unique=False
    )
    op.create_index(
        op.f("ix_github_deliveries_installation_id_received_at"),
        "github_deliveries",
        ["installation_id", "received_at"],
        unique=False,
    )
    op.create_index(
        op.f("ix_github_deliveries_received_at"), "github_deliveries", ["received_at"], unique=False
    )
    op.create_table(
        "plans",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("tasks_per_month", sa.Integer(), nullable=True),
        sa.Column("usd_per_month", sa.Double(), nullable=False),
        sa.Column("max_files", sa.Integer(), nullable=False),
        sa.Column("candidates", sa.Integer(), nullable=False),
        sa.Column("retry", sa.Boolean(), nullable=False),
        sa.Column("pull_requests", sa.Boolean(), nullable=False),
        sa.Column("private_repositories", sa.Boolean(), nullable=False),
        sa.Column("own_key_required", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_plans")),
    )
    op.create_table(
        "rules",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rules")),
        sa.UniqueConstraint("kind", "value", name=op.f("uq_rules_kind_value")),
    )
    op.create_table(
        "sign_in_links",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sign_in_links")),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.Column("sandbox", sa.Text(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workers")),
    )
    op.create_table(
        "accounts",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("issuer", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.Column("team", sa.Boolean(), nullable=False),
        sa.Column("admin", sa.Boolean(), nullable=False),
        sa.Column("plan_name", sa.Text(), nullable=False),
        sa.Column("approval_mode", sa.Text(), nullable=False),
        sa.Column("drift_with_model", sa.Boolean(), nullable=False),
        sa.Column("submissions", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("removed_at", sa.DateTime(), nullable=True),
        sa.Column("barred", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["plan_name"], ["plans.name"], name=op.f("fk_accounts_plan_name")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_accounts")),
        sa.UniqueConstraint("issuer", "subject", name=op.f("uq_accounts_issuer_subject")),
    )
    op.create_index(op.f("ix_accounts_email"), "accounts", ["email"], unique=False)
    op.create_table(
        "github_installations",
        sa.Column("owner_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("github_id", sa.BigInteger(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("allowed", sa.Boolean(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=True),
        sa.Column("read_at", sa.DateTime(), nullable=True),
        sa.Column("report_only", sa.Boolean(), nullable=False),
        sa.Column("require_proven", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["accounts.id"], name=op.f("fk_github_installations_account_id")
        ),
        sa.PrimaryKeyConstraint("owner_id", name=op.f("pk_github_installations")),
        sa.UniqueConstraint("account_id", name=op.f("uq_github_installations_account_id")),
    )
    op.create_index(
        op.f("ix_github_installations_github_id"),
        "github_installations",
        ["github_id"],
        unique=False,
    )
    op.create_table(
        "github_links",
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=True),
        sa.Column("scopes", sa.JSON(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.Column("sealed_refresh", sa.LargeBinary(), nullable=True),
        sa.Column("refreshing_until", sa.DateTime(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["accounts.id"], name=op.f("fk_github_links_account_id")
        ),
        sa.PrimaryKeyConstraint("account_id", name=op.f("pk_github_links")),
    )
    op.create_index(op.f("ix_github_links_user_id"), "github_links", ["user_id"], unique=False)
    op.create_table(
        "logins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=True),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["accounts.id"], name=op.f("fk_logins_person_id")),
        sa.ForeignKeyConstraint(["team_id"], ["accounts.id"], name=op.f("fk_logins_team_id")),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_logins")),
    )
    op.create_index(op.f("ix_logins_expires_at"), "logins", ["expires_at"], unique=False)
    op.create_index(op.f("ix_logins_person_id"), "logins", ["person_id"], unique=False)
    op.create_table(
        "members",
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["accounts.id"], name=op.f("fk_members_person_id")),
        sa.ForeignKeyConstraint(["team_id"], ["accounts.id"], name=op.f("fk_members_team_id")),
        sa.PrimaryKeyConstraint("person_id", "team_id", name=op.f("pk_members")),
    )
    op.create_table(
        "months",
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("month", sa.Text(), nullable=False),
        sa.Column("tasks", sa.Integer(), nullable=False),
        sa.Column("usd", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("fk_months_account_id")),
        sa.PrimaryKeyConstraint("account_id", "month", name=op.f("pk_months")),
    )
    op.create_table(
        "retired_tokens",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["accounts.id"], name=op.f("fk_retired_tokens_account_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_retired_tokens")),
    )
    op.create_table(
        "tasks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("task_type", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("repo_url", sa.Text(), nullable=True),
        sa.Column(
            "repo_key",
            sa.Text(),
            sa.Computed(
                "lower(CASE WHEN lower(substr(repo_url, length(repo_url) - 3)) = '.git' "
                "THEN substr(repo_url, 1, length(repo_url) - 4) ELSE repo_url END)",
                persisted=True,
            ),
            nullable=True,
        ),
        sa.Column("base_branch", sa.Text(), nullable=True),
        sa.Column("approval_mode", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("taken_at", sa.DateTime(), nullable=True),
        sa.Column("last_log", sa.Integer(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.Column("approved", sa.Text(), nullable=True),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("hint", sa.Text(), nullable=False),
        sa.Column("pr_url", sa.Text(), nullable=True),
        sa.Column("pr_state", sa.Text(), nullable=True),
        sa.Column("pr_due_at", sa.DateTime(), nullable=False),
        sa.Column("deployed_url", sa.Text(), nullable=True),
        sa.Column("credit", sa.Boolean(), nullable=False),
        sa.Column("cost_usd", sa.Double(), nullable=True),
        sa.Column("charged_usd", sa.Double(), nullable=False),
        sa.Column("budget_usd", sa.Double(), nullable=False),
        sa.Column("rating", sa.Integer(), nullable=True),
        sa.Column("correct", sa.Boolean(), nullable=True),
        sa.Column("remembered", sa.Boolean(), nullable=False),
        sa.Column("prompt", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("work_plan", sa.Text(), nullable=True),
        sa.Column("diff", sa.LargeBinary(), nullable=True),
        sa.Column("receipt", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("lesson", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("state", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("fk_tasks_account_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tasks")),
        sa.UniqueConstraint(
            "account_id", "idempotency_key", name=op.f("uq_tasks_account_id_idempotency_key")
        ),
    )
    op.create_index(
        op.f("ix_tasks_account_id_created_at_id"),
        "tasks",
        ["account_id", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tasks_account_id_remembered_repo_key_created_at"),
        "tasks",
        ["account_id", "remembered", "repo_key", "created_at"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tasks_account_id_repo_key_created_at_id"),
        "tasks",
        ["account_id", "repo_key", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tasks_account_id_repo_key_status_created_at_id"),
        "tasks",
        ["account_id", "repo_key", "status", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tasks_account_id_repo_key_task_type_created_at_id"),
        "tasks",
        ["account_id", "repo_key", "task_type", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tasks_account_id_status_created_at_id"),
        "tasks",
        ["account_id", "status", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tasks_account_id_status_task_type_created_at_id"),
        "tasks",
        ["account_id", "status", "task_type", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tasks_account_id_task_type_created_at_id"),
        "tasks",
        ["account_id", "task_type", "created_at", "id"],
        unique=False,
    )
    op.create_index(op.f("ix_tasks_ended_at"), "tasks", ["ended_at"], unique=False)
    op.create_index(op.f("ix_tasks_pr_state_pr_url"), "tasks", ["pr_state", "pr_url"], unique=False)
    op.create_index(
        op.f("ix_tasks_status_expires_at"), "tasks", ["status", "expires_at"], unique=False
    )
    op.create_table(
        "github_repositories",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("github_id", sa.BigInteger(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("default_branch", sa.Text(), nullable=False),
        sa.Column("archived", sa.Boolean(), nullable=False),
        sa.Column("removed_at", sa.DateTime(), nullable=True),
        sa.Column("changed_at", sa.DateTime(), nullable=True),
        sa.Column("scan_due", sa.DateTime(), nullable=True),
        sa.Column("scan_id", sa.Uuid(), nullable=True),
        sa.Column("advisories", sa.JSON(), nullable=False),
        sa.Column("scanned_at", sa.DateTime(), nullable=True),
        sa.Column("scan_trouble", sa.Text(), nullable=False),
        sa.Column("found", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("open_sites", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"],
            ["github_installations.account_id"],
            name=op.f("fk_github_repositories_account_id"),
        ),
        sa.ForeignKeyConstraint(
            ["scan_id"],
            ["tasks.id"],
            name=op.f("fk_github_repositories_scan_id"),
            ondelete="SET NULL",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_github_repositories")),
        sa.UniqueConstraint(
            "account_id", "github_id", name=op.f("uq_github_repositories_account_id_github_id")
        ),
    )
    op.create_index(
        op.f("ix_github_repositories_scan_due"), "github_repositories", ["scan_due"], unique=False
    )
    op.create_index(
        op.f("ix_github_repositories_scan_id"), "github_repositories", ["scan_id"], unique=False
    )
    op.create_table(
        "logs",
        sa.Column("task_id", sa.Uuid(), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("output", sa.Text(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name=op.f("fk_logs_task_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("task_id", "id", name=op.f("pk_logs")),
    )
    op.create_table(
        "model_keys",
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("member_id", sa.Uuid(), nullable=True),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("base_url", sa.Text(), nullable=True),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id", "member_id"],
            ["members.team_id", "members.person_id"],
            name=op.f("fk_model_keys_account_id_member_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["account_id"], ["accounts.id"], name=op.f("fk_model_keys_account_id")
        ),
        sa.PrimaryKeyConstraint("account_id", name=op.f("pk_model_keys")),
    )
    op.create_table(
        "sites",
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name=op.f("fk_sites_task_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("slug", name=op.f("pk_sites")),
        sa.UniqueConstraint("task_id", name=op.f("uq_sites_task_id")),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("team_id", sa.Uuid(), nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("write", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["accounts.id"], name=op.f("fk_tokens_person_id")),
        sa.ForeignKeyConstraint(
            ["team_id", "person_id"],
            ["members.team_id", "members.person_id"],
            name=op.f("fk_tokens_team_id_person_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
    )
    op.create_index(op.f("ix_tokens_person_id"), "tokens", ["person_id"], unique=False)
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("member_id", sa.Uuid(), nullable=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("events", sa.JSON(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id", "member_id"],
            ["members.team_id", "members.person_id"],
            name=op.f("fk_webhooks_account_id_member_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["account_id"], ["accounts.id"], name=op.f("fk_webhooks_account_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_webhooks")),
    )
    op.create_index(op.f("ix_webhooks_account_id"), "webhooks", ["account_id"], unique=False)
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("webhook_id", sa.Uuid(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.JSON(), nullable=False),
        sa.Column("next_at", sa.DateTime(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["webhook_id"],
            ["webhooks.id"],
            name=op.f("fk_deliveries_webhook_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deliveries")),
    )
    op.create_index(op.f("ix_deliveries_created_at"), "deliveries", ["created_at"], unique=False)
    op.create_index(op.f("ix_deliveries_next_at"), "deliveries", ["next_at"], unique=False)
    op.create_index(
        op.f("ix_deliveries_webhook_id_created_at"),
        "deliveries",
        ["webhook_id", "created_at"],
        unique=False,
    )
    op.create_table(
        "github_checks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("repo_id", sa.Uuid(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=True),
        sa.Column("due_at", sa.DateTime(), nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["repo_id"],
            ["github_repositories.id"],
            name=op.f("fk_github_checks_repo_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_github_checks")),
        sa.UniqueConstraint("repo_id", "commit", name=op.f("uq_github_checks_repo_id_commit")),
    )
    op.create_index(op.f("ix_github_checks_due_at"), "github_checks", ["due_at"], unique=False)
    op.create_table(
        "github_ticks",
        sa.Column("repo_id", sa.Uuid(), nullable=False),
        sa.Column("advisory", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Uuid(), nullable=False),
        sa.ForeignKeyConstraint(
            ["repo_id"],
            ["github_repositories.id"],
            name=op.f("fk_github_ticks_repo_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name=op.f("fk_github_ticks_task_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("repo_id", "advisory", name=op.f("pk_github_ticks")),
    )
    op.create_index(op.f("ix_github_ticks_task_id"), "github_ticks", ["task_id"], unique=False)
    op.create_table(
        "site_files",
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["slug"], ["sites.slug"], name=op.f("fk_site_files_slug"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("slug", "path", name=op.f("pk_site_files")),
    )
    op.create_table(
        "github_proofs",
        sa.Column("check_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=False),
        sa.Column("outsider", sa.Text(), nullable=False),
        sa.Column("waiting_since", sa.DateTime(), nullable=True),
        sa.Column("task_id", sa.Uuid(), nullable=True),
        sa.Column("answer", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["check_id"],
            ["github_checks.id"],
            name=op.f("fk_github_proofs_check_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name=op.f("fk_github_proofs_task_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("check_id", "number", name=op.f("pk_github_proofs")),
    )
    op.create_index(op.f("ix_github_proofs_number"), "github_proofs", ["number"], unique=False)
    op.create_index(op.f("ix_github_proofs_task_id"), "github_proofs", ["task_id"], unique=False)
    op.create_index(
        op.f("ix_github_proofs_waiting_since"), "github_proofs", ["waiting_since"], unique=False
    )
