export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem('theme') ?? '';
}

export function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const isDark = (localStorage.getItem('theme') ?? system) === 'dark';
  localStorage.setItem('theme', isDark ? 'light' : 'dark');
  applyTheme();
}
