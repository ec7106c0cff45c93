// Written by `wardfs connect openclaw`. It hands each event to `wardfs hook`, which decides.
import { execFile } from "node:child_process";

// OpenClaw may load a plugin more than once, and not every event names its workspace.
const workspaces = (globalThis[Symbol.for("wardfs.workspaces")] ??= new Map());
// The sessions in which one of Codex's own tools has run, and whose news may still wait.
const untold = (globalThis[Symbol.for("wardfs.untold")] ??= new Set());

export default {
  id: "wardfs",
  name: "wardfs",
  register(api) {
    const [program, ...args] = api.pluginConfig.command;
    const sessionOf = (ctx) => ctx.sessionKey ?? ctx.sessionId ?? "";
    const workspaceOf = (ctx) =>
      ctx.workspaceDir ??
      workspaces.get(sessionOf(ctx)) ??
      api.runtime.agent.resolveAgentWorkspaceDir(api.config, ctx.agentId ?? "main");

    const hook = (name, ctx, more) =>
      new Promise((resolve) => {
        const event = { hook_event_name: name, session_id: sessionOf(ctx), cwd: workspaceOf(ctx) };
        const child = execFile(program, args, { cwd: "/", timeout: 60_000 }, (error, printed) => {
          if (error) api.logger.warn(`wardfs hook failed: ${error.message}`);
          const answer = error ? {} : JSON.parse(printed);
          if (answer.systemMessage) api.logger.warn(answer.systemMessage);
          const text = answer.hookSpecificOutput?.additionalContext ?? answer.reason;
          resolve({ text, stop: answer.stopReason });
        });
        child.stdin.on("error", () => {}).end(JSON.stringify({ ...event, ...more }));
      });

    api.on("before_prompt_build", async (_, ctx) => {
      const isFirst = !workspaces.has(sessionOf(ctx));
      workspaces.set(sessionOf(ctx), workspaceOf(ctx));
      const { text } = await hook(isFirst ? "SessionStart" : "BeforeAgent", ctx);
      return text && { prependContext: text };
    });
    api.on("before_agent_run", async (event, ctx) => {
      const { stop } = await hook("UserPromptSubmit", ctx, { system_prompt: event.systemPrompt ?? "" });
      return stop ? { outcome: "block", reason: stop, message: stop } : { outcome: "pass" };
    });
    api.on("before_tool_call", async ({ toolName, params }, ctx) => {
      const { stop } = await hook("PreToolUse", ctx, { tool_name: toolName, tool_input: params });
      return stop && { block: true, blockReason: stop };
    });
    api.on("before_compaction", async (_, ctx) => void (await hook("PreCompact", ctx)));
    api.on("after_compaction", async (_, ctx) => void (await hook("PostCompact", ctx)));
    api.on("before_agent_finalize", async (_, ctx) => {
      if (!untold.delete(sessionOf(ctx))) return;
      const { text } = await hook("Stop", ctx);
      return text && { action: "revise", reason: text };
    });
    api.registerAgentToolResultMiddleware(
      async ({ result, threadId }, ctx) => {
        // OpenClaw shows us the results of Codex's own tools, with no thread, but drops what we
        // add to them. News is given out once, so it must wait for the end of the turn.
        if (ctx.runtime === "codex" && !threadId) return void untold.add(sessionOf(ctx));
        const { text } = await hook("PostToolUse", ctx);
        return text && { result: { ...result, content: [...result.content, { type: "text", text }] } };
      },
      { runtimes: ["openclaw", "codex"] },
    );
  },
};
