export function Brand() {
  return (
    <div class="brand">
      <img src="icon.svg" alt="" />
      iplock
    </div>
  );
}
