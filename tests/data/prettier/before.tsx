import {useState,useEffect} from 'react'
type Mode = 'compact-with-a-long-name' | 'comfortable-with-a-long-name' | 'spacious-with-a-long-name'
interface Props { name: string, retries?: number }
const limits = {'small': 0.50, 'large': .75, 'extra-large': 0XFF}
const pattern = /["'(]+/g
export function Panel({name, retries = 3}: Props) {
    const [count, setCount] = useState(0)
    let seen: Array<string>
    useEffect(() => { if (count > retries) return; const id = setTimeout(() => setCount(c => c + 1), 1000 * 2 ** count); return () => clearTimeout(id) }, [count])
    const names = everything.filter(item => item.enabled && item.visible || item.pinned).map(item => item.name.trim()).join(', ')
    if (name.length > 40 && !name.startsWith('internal-') && retries > 0 && count < retries) throw new Error('It\'s too long')
    for (let i=0;i<retries;i++) { total += i }
    switch (name) { case 'a': return null; default: break }
    try { risky() } catch (e) { report(e) } finally { done() }
    const label = count === 0 ? `Loading ${name} for the very first time` : 'Trying again after a failure'
    return <section className='panel' title={label} onClick={() => setCount(0)} data-names={names}><b>{name}</b></section>
}
